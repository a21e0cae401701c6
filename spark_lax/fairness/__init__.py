"""FairCrowd (Singer et al.): labels that meet a demographic-parity limit, and an audit."""
