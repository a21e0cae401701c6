"""What a vote is: its columns, its text, blanks, repeats and times. Each rule is written once, on Arrow."""
