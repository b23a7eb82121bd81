"""A lab on one student's own data, and the report that they hand in."""
