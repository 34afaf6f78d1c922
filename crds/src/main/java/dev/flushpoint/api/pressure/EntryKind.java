package dev.flushpoint.api.pressure;

/** What the filler entries are like. */
public enum EntryKind {
    Pinned,
    Evictable
}
