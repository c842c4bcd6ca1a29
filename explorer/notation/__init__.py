"""Plan text, format 1. docs/plans.md is its manual.

plan     = [tree] {tree "@" lengths}
tree     = "*" | NAME ["[" option {"," option} "]"] ["(" tree {"," tree} ")"]
option   = NAME "=" NUMBER | "inline" | "unrolled" | "looped"
lengths  = NUMBER ["-" NUMBER] {"," NUMBER ["-" NUMBER]}
"""
