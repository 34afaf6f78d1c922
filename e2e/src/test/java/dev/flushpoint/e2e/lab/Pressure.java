package dev.flushpoint.e2e.lab;

import static org.assertj.core.api.Assertions.assertThat;

import dev.flushpoint.api.pressure.ConntrackPressure;
import dev.flushpoint.api.pressure.PressureResult;

/** A ConntrackPressure on the lab, and the tests' own reading of the table. */
public final class Pressure extends Run<Pressure, PressureResult> {
    private Pressure(String spec) {
        super(ConntrackPressure.class, spec);
    }

    public static Pressure of(String node, String spec) {
        return new Pressure("nodes: {names: [%s]}, baseline: 500ms, %s".formatted(node, spec));
    }

    public static Pressure start(String node, String spec) {
        return of(node, spec).apply();
    }

    @Override
    Pressure self() {
        return this;
    }

    /** The kernel's count of entries on a node. */
    public static long entries(String node) {
        return Long.parseLong(Lab.on(node, "conntrack", "--count").ok().strip());
    }

    public static long limit() {
        return Long.parseLong(Lab.on(Lab.IPTABLES, "cat", "/proc/sys/net/netfilter/nf_conntrack_max")
                .ok()
                .strip());
    }

    public static long fillerEntries(String node) {
        return Long.parseLong(Lab.shell(node, "conntrack -L -p udp --orig-src 192.0.2.0/24 2>/dev/null | wc -l")
                .ok()
                .strip());
    }

    /** Waits until the table is within a hundredth of this share of the limit. */
    public Pressure awaitLevel(String node, int percent) {
        awaitInjected();
        long level = limit() * percent / 100;
        Lab.eventually(() -> assertThat(entries(node)).isBetween(level - level / 1000, level + level / 100));
        return this;
    }
}
