"""Answers that are not one class: sets, ratings, numbers and any other kind.

Their methods cannot continue from counts. So the store keeps a fitted model, labels each batch's tasks with it, and
fits it again on all votes from time to time.
"""
