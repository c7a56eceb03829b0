"""The bootstrap: how sure is each edge?"""
