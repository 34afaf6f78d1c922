package dev.flushpoint.dataplane.linux;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;

/** An in-memory file for a child's input or output. It cannot fill up like a pipe, and needs no disk. */
final class MemoryFile implements AutoCloseable {
    private static final int MFD_CLOEXEC = 1;

    private final int descriptor;

    MemoryFile() {
        try (Arena arena = Arena.ofConfined()) {
            descriptor = Libc.MEMFD_CREATE.call(arena.allocateFrom("flushpoint").address(), MFD_CLOEXEC);
        }
    }

    int descriptor() {
        return descriptor;
    }

    Path path() {
        return Path.of("/proc/self/fd/" + descriptor);
    }

    String text() {
        try {
            return new String(Files.readAllBytes(path()), UTF_8);
        } catch (IOException e) {
            throw new SystemException("read a process's output", e);
        }
    }

    @Override
    public void close() {
        Libc.CLOSE.call(descriptor);
    }
}
