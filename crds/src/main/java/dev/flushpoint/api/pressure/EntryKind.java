package dev.flushpoint.api.pressure;

/** Whether the kernel may evict the synthetic entries that fill the table. */
public enum EntryKind {
    Pinned,
    Evictable
}
