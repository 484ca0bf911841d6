"""`annopt tune`: the search for schedules, its cost model, and the measuring of candidates."""
