package dev.flushpoint.dataplane.linux;

import java.nio.file.Path;

/** The file lock that iptables-legacy takes for every change. The kernel frees it when its holder ends. */
public final class XtablesLock implements AutoCloseable {
    private static final int LOCK_EX = 2;
    private static final int LOCK_NB = 4;

    private final int descriptor;

    public XtablesLock(Path file) {
        descriptor = Libc.openToRead(file);
    }

    /** The file that this process's iptables locks. A pod that does not mount the node's has one of its own. */
    public static Path fileOf(HostProcess process) {
        return process.file("root/run/xtables.lock");
    }

    /** Returns false if another process holds the lock. */
    public boolean tryLock() {
        try {
            Libc.FLOCK.call(descriptor, LOCK_EX | LOCK_NB);
            return true;
        } catch (SystemException e) {
            if (e.errno() != SystemException.EAGAIN) {
                throw e;
            }
            return false;
        }
    }

    @Override
    public void close() {
        Libc.CLOSE.call(descriptor);
    }
}
