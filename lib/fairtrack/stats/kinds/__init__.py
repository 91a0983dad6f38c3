"""Why a gap is there: errors by the kind of example, which its traits and the user's columns make."""
