"""Taking in what participants' browsers send: as it comes, or from the results that JATOS exports."""
