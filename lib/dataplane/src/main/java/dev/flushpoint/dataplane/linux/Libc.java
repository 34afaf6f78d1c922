package dev.flushpoint.dataplane.linux;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Locale;

/**
 * The C functions that the agent calls. On amd64 and arm64 every integer and pointer argument travels in a 64-bit
 * register, so one method handle serves them all.
 */
@SuppressWarnings("ImmutableEnumChecker") // A function's address never changes.
enum Libc {
    BIND,
    CAPSET,
    CHROOT,
    CLOSE,
    CONNECT,
    FCHDIR,
    FLOCK,
    GETSOCKNAME,
    GETSOCKOPT,
    IF_NAMETOINDEX,
    KILL,
    MEMFD_CREATE,
    OPEN,
    POLL,
    POSIX_SPAWN,
    POSIX_SPAWN_FILE_ACTIONS_ADDCLOSE,
    POSIX_SPAWN_FILE_ACTIONS_ADDDUP2,
    POSIX_SPAWN_FILE_ACTIONS_DESTROY,
    POSIX_SPAWN_FILE_ACTIONS_INIT,
    PRCTL,
    RECV,
    RECVFROM,
    SEND,
    SETFSUID,
    SETNS,
    SETSID,
    SETSOCKOPT,
    SOCKET,
    STRERROR,
    UNSHARE,
    WAITID,
    WAITPID;

    static final int O_CLOEXEC = 0x80000;
    static final int SIGKILL = 9;
    static final int SOCK_RAW = 3;
    static final int MSG_TRUNC = 0x20;

    private static final MethodHandle CALL = Linker.nativeLinker()
            .downcallHandle(
                    FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG),
                    Linker.Option.captureCallState("errno"));
    private static final MemoryLayout STATE = Linker.Option.captureStateLayout();
    private static final long ERRNO = STATE.byteOffset(MemoryLayout.PathElement.groupElement("errno"));

    private final String symbol = name().toLowerCase(Locale.ROOT);
    private final MemorySegment address = Linker.nativeLinker().defaultLookup().findOrThrow(symbol);

    /** Calls a function that returns -1 and sets errno when it fails. An interrupted call is made again. */
    int call(long... arguments) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment state = arena.allocate(STATE);
            while (true) {
                int result = (int) invoke(state, arguments);
                if (result != -1) {
                    return result;
                }
                int errno = state.get(JAVA_INT, ERRNO);
                if (errno != SystemException.EINTR || this == CLOSE) {
                    throw new SystemException(symbol, errno);
                }
            }
        }
    }

    private long invoke(MemorySegment state, long... arguments) {
        long[] all = Arrays.copyOf(arguments, 6);
        try {
            return (long) CALL.invokeExact(address, state, all[0], all[1], all[2], all[3], all[4], all[5]);
        } catch (Throwable e) {
            throw new IllegalStateException("Could not call " + symbol, e);
        }
    }

    static int openToRead(Path path) {
        try (Arena arena = Arena.ofConfined()) {
            return OPEN.call(arena.allocateFrom(path.toString()).address(), O_CLOEXEC);
        } catch (SystemException e) {
            throw new SystemException("open " + path, e.errno());
        }
    }

    static String describe(int errno) {
        try (Arena arena = Arena.ofConfined()) {
            return MemorySegment.ofAddress(STRERROR.invoke(arena.allocate(STATE), errno))
                    .reinterpret(256)
                    .getString(0);
        }
    }
}
