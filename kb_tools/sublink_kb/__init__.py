"""Knowledge bases: readers, the on-disk store, subsets and search."""
