"""The entry points of the tasks that `mocnn.tasks` describes."""
