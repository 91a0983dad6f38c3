"""`report`: writes a folder's page again, or one across a folder of intervals."""
