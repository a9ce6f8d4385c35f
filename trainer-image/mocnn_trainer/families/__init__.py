"""The networks, one file for each family in mocnn.families."""
