"""Study file -> validated study -> plan of work, and what one unit computes."""
