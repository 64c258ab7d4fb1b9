"""Running a study: enrolling people, finding their next step, and the tables that follow from their logs."""
