"""What a plan is and what it computes: problems, rules, plans, their programs, and lowering to loops and blocks."""
