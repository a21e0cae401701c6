"""The tasks on which workers differ most, shown as what they are: spans on a text, boxes, or words."""
