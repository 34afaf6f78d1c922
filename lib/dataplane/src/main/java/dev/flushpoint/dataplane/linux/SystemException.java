package dev.flushpoint.dataplane.linux;

import java.io.IOException;

/** A system call or a tool failed. */
public final class SystemException extends RuntimeException {
    public static final int ENOENT = 2;
    public static final int ESRCH = 3;
    public static final int EINTR = 4;

    public static final int EAGAIN = 11;
    public static final int ENOMEM = 12;
    public static final int EEXIST = 17;
    public static final int ENOSPC = 28;
    public static final int ETIME = 62;
    public static final int ERESTART = 85;
    public static final int EADDRNOTAVAIL = 99;
    public static final int ECONNREFUSED = 111;
    public static final int EINPROGRESS = 115;

    private static final long serialVersionUID = 1L;

    private final int errno;

    public SystemException(String message) {
        super(message);
        this.errno = 0;
    }

    public SystemException(String action, IOException cause) {
        super(action + ": " + cause.getMessage(), cause);
        this.errno = 0;
    }

    SystemException(String action, int errno) {
        super(action + ": " + Libc.describe(errno));
        this.errno = errno;
    }

    public int errno() {
        return errno;
    }
}
