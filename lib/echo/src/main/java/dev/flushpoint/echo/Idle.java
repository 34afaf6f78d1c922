package dev.flushpoint.echo;

import java.util.concurrent.CountDownLatch;

/** The probe pod's process. It only keeps the pod's network namespace alive for the agent to probe from. */
public final class Idle {
    private Idle() {}

    public static void main(String[] arguments) throws InterruptedException {
        new CountDownLatch(1).await();
    }
}
