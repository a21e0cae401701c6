"""Equal opportunity, equal odds and parity on all classes, solved as linear programs."""
