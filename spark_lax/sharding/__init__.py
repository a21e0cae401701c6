"""The one way in: from a user's table to checked shards of whole tasks."""
