package dev.flushpoint.dataplane.linux;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** Starts a program, without a shell. The program inherits the calling thread's namespaces and capabilities. */
final class Spawn {
    private static final int STRUCT_SPACE = 256;

    private static final int EBADF = 9;

    private Spawn() {}

    /** A number above all of this process's descriptors, with room for those that other threads open meanwhile. */
    static int descriptorBound() {
        return 2
                * HostProcess.of((int) ProcessHandle.current().pid())
                        .orElseThrow()
                        .descriptorTableSize();
    }

    /**
     * Returns the child's pid. The child inherits no descriptor but the three streams. The others are closed one by
     * one, because before Linux 5.9 closefrom needs /proc/self, which a dead container's /proc lacks.
     *
     * @param bound from {@link #descriptorBound}, read while this process's own /proc was in sight
     */
    static int start(
            String program, List<String> words, List<String> environment, List<MemoryFile> streams, int bound) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment pid = arena.allocate(JAVA_INT);
            long actions = arena.allocate(STRUCT_SPACE, Long.BYTES).address();
            Libc.POSIX_SPAWN_FILE_ACTIONS_INIT.call(actions);
            try {
                for (int stream = 0; stream < streams.size(); stream++) {
                    Libc.POSIX_SPAWN_FILE_ACTIONS_ADDDUP2.call(
                            actions, streams.get(stream).descriptor(), stream);
                }
                int error = 0;
                for (int descriptor = streams.size(); descriptor < bound && error == 0; descriptor++) {
                    error = Libc.POSIX_SPAWN_FILE_ACTIONS_ADDCLOSE.call(actions, descriptor);
                }
                // EBADF means that the loop has passed the limit on open files.
                if (error == 0 || error == EBADF) {
                    long path = arena.allocateFrom(program).address();
                    error = Libc.POSIX_SPAWN.call(
                            pid.address(), path, actions, 0, strings(arena, words), strings(arena, environment));
                }
                if (error != 0) {
                    throw new SystemException("posix_spawn", error);
                }
                return pid.get(JAVA_INT, 0);
            } finally {
                Libc.POSIX_SPAWN_FILE_ACTIONS_DESTROY.call(actions);
            }
        }
    }

    private static long strings(Arena arena, List<String> strings) {
        MemorySegment pointers = arena.allocate(ADDRESS, strings.size() + 1L);
        for (int i = 0; i < strings.size(); i++) {
            pointers.setAtIndex(ADDRESS, i, arena.allocateFrom(strings.get(i)));
        }
        return pointers.address();
    }
}
