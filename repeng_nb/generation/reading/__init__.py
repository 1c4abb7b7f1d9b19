"""Reading the answer that a reply gives: a number, a choice or a pattern."""
