"""Users' own files: from bytes to cells (formats), to rows (table), to questions (own), to splits (splitting)."""
