package dev.flushpoint.cli;

import dev.flushpoint.api.Verdict;
import org.jspecify.annotations.Nullable;

/** The exit codes, from best to worst. */
public enum Exit {
    GOOD(0),
    FAILED(1),
    USAGE(2),
    OTHER(3);

    private final int code;

    Exit(int code) {
        this.code = code;
    }

    public int code() {
        return code;
    }

    public static Exit of(@Nullable Verdict verdict) {
        return verdict == Verdict.Failed ? FAILED : verdict != null && verdict.good() ? GOOD : OTHER;
    }

    public Exit or(Exit other) {
        return code >= other.code ? this : other;
    }
}
