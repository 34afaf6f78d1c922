package dev.flushpoint.agent.watch.drift;

import com.google.common.collect.Comparators;

/** The reasons for a check, most urgent first. */
enum Need {
    /** A repair was asked for, is due, or has just ended. */
    NOW,
    /** Someone other than kube-proxy may have removed rules, and added none. */
    REMOVAL,
    /** Someone other than kube-proxy may have written. */
    ALARM,
    /** The API has changed, kube-proxy has written, or a difference is still open. */
    UNSETTLED,
    /** The periodic check, for changes that cause no notification. */
    ROUTINE;

    Need or(Need other) {
        return Comparators.min(this, other);
    }

    boolean urgent() {
        return compareTo(ALARM) <= 0;
    }
}
