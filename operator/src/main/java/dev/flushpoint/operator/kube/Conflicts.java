package dev.flushpoint.operator.kube;

import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Supplier;

/** Every write carries the version that was read, so a stale cache can cause a conflict but never a wrong write. */
public final class Conflicts {
    private static final Duration SOON = Duration.ofMillis(200);

    private Conflicts() {}

    public static boolean is(KubernetesClientException e) {
        return e.getCode() == HttpURLConnection.HTTP_CONFLICT;
    }

    /** Runs one pass, which returns when it wants the next. After a conflict that is soon. */
    public static <R extends HasMetadata> UpdateControl<R> reconcile(Supplier<Optional<Duration>> pass) {
        Optional<Duration> again;
        try {
            again = pass.get();
        } catch (KubernetesClientException e) {
            if (!is(e) && e.getCode() != HttpURLConnection.HTTP_NOT_FOUND) {
                throw e;
            }
            again = Optional.of(SOON);
        }
        UpdateControl<R> control = UpdateControl.noUpdate();
        return again.map(control::rescheduleAfter).orElse(control);
    }
}
