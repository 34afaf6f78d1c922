package dev.flushpoint.dataplane.trace;

import java.util.Locale;

/** The netfilter hooks. */
public enum Hook {
    prerouting(0),
    input(1),
    forward(2),
    output(3),
    postrouting(4);

    final int number;

    Hook(int number) {
        this.number = number;
    }

    /** The name of iptables' built-in chain for this hook. */
    public String builtInChain() {
        return name().toUpperCase(Locale.ROOT);
    }
}
