"""What a store can do only on Spark: streams, change feeds and MERGE. Nothing else in the store imports pyspark."""
