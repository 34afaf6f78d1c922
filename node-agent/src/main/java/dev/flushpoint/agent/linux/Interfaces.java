package dev.flushpoint.agent.linux;

import java.lang.foreign.Arena;
import java.util.OptionalInt;

/** Network interfaces by name. Java's own list leaves out those that have no address. */
public final class Interfaces {
    private Interfaces() {}

    public static OptionalInt index(String name) {
        try (Arena arena = Arena.ofConfined()) {
            int index = Libc.IF_NAMETOINDEX.call(arena.allocateFrom(name).address());
            return index == 0 ? OptionalInt.empty() : OptionalInt.of(index);
        }
    }
}
