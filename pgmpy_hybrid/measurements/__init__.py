"""From columns of numbers to what scores read: each measurement as an amount, or as the ranges that it acts through."""
