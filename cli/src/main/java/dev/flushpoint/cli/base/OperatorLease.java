package dev.flushpoint.cli.base;

import dev.flushpoint.api.Names;
import io.fabric8.kubernetes.api.model.coordination.v1.Lease;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Detects whether the operator is running, from the Lease that its leader renews every few seconds. The check looks for
 * a change and ignores the renewal time, so no two clocks are compared.
 */
public final class OperatorLease {
    /** Longer than a standby takes to become the leader. */
    public static final Duration AWAY_AFTER = Duration.ofSeconds(20);

    private static final Duration POLL = Duration.ofSeconds(1);

    private final KubernetesClient client;
    private @Nullable List<String> versions;
    private Instant changedAt = Instant.now();
    private Instant askedAt = Instant.MIN;

    public OperatorLease(KubernetesClient client) {
        this.client = client;
    }

    /** Whether the Lease has been seen unchanged for this long. Never true for a user who may not read it. */
    public boolean unchangedFor(Duration time) {
        if (askedAt.plus(POLL.multipliedBy(3)).isBefore(Instant.now())) {
            askedAt = Instant.now();
            try {
                List<String> now = read();
                changedAt = now.equals(versions) ? changedAt : askedAt;
                versions = now;
            } catch (KubernetesClientException unknown) {
                changedAt = askedAt;
            }
        }
        return Duration.between(changedAt, askedAt).compareTo(time) >= 0;
    }

    /** Waits for one renewal, and returns whether it came. */
    public boolean awaitRenewal(Duration timeout) {
        List<String> first = read();
        for (Instant end = Instant.now().plus(timeout); Instant.now().isBefore(end); ) {
            LockSupport.parkNanos(POLL.toNanos() / 4);
            if (!read().equals(first)) {
                return true;
            }
        }
        return false;
    }

    private List<String> read() {
        var leases = client.resources(Lease.class).inAnyNamespace().withField("metadata.name", Names.OPERATOR_LEASE);
        return leases.list().getItems().stream()
                .map(lease -> lease.getMetadata().getResourceVersion())
                .toList();
    }
}
