"""Measuring gaps between groups, without changing any label."""
