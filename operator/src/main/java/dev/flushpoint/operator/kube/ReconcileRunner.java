package dev.flushpoint.operator.kube;

import dev.flushpoint.api.Condition.Status;
import dev.flushpoint.api.ConditionType;
import dev.flushpoint.api.ConditionUpdate;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.Text;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Function;
import org.jboss.logging.Logger;

/** Runs one reconcile and loses no error: a conflict is retried quietly, and any other error goes into the status. */
public final class ReconcileRunner {
    private static final Logger LOG = Logger.getLogger(ReconcileRunner.class);
    private static final Duration AFTER_CONFLICT = Duration.ofMillis(200);
    private static final Duration AFTER_ERROR = Duration.ofSeconds(3);
    private static final Set<Integer> DENIALS =
            Set.of(HttpURLConnection.HTTP_BAD_REQUEST, HttpURLConnection.HTTP_FORBIDDEN, 422);

    private ReconcileRunner() {}

    /** Whether the API server rejected the request in a way that a retry would not change. */
    public static boolean isDenial(RuntimeException e) {
        return e instanceof KubernetesClientException api && DENIALS.contains(api.getCode());
    }

    /** The API server's message if there is one, or else the exception's, without a final full stop. */
    public static String describe(RuntimeException e) {
        var status = e instanceof KubernetesClientException api ? api.getStatus() : null;
        String text = status != null && status.getMessage() != null ? status.getMessage() : e.toString();
        return Text.printable("%.600s".formatted(text)).replaceFirst("\\.$", "");
    }

    /**
     * @param reconcile gets a copy of the cached object, and returns the time until it should run again
     * @param report gets the object as it is stored now and the Reconciled condition, and writes the status
     */
    public static <R extends HasMetadata> UpdateControl<R> run(
            KubernetesClient client,
            R object,
            Function<R, Optional<Duration>> reconcile,
            BiConsumer<R, ConditionUpdate> report) {
        Optional<Duration> again;
        try {
            again = reconcile.apply(client.getKubernetesSerialization().clone(object));
        } catch (RuntimeException e) {
            // Every write carries the version that was read, so a stale cache causes a conflict and no wrong write.
            boolean conflict =
                    e instanceof KubernetesClientException api && api.getCode() == HttpURLConnection.HTTP_CONFLICT;
            again = Optional.of(conflict ? AFTER_CONFLICT : AFTER_ERROR);
            if (!conflict) {
                report(client, object, e, report);
            }
        }
        UpdateControl<R> control = UpdateControl.noUpdate();
        return again.map(control::rescheduleAfter).orElse(control);
    }

    private static <R extends HasMetadata> void report(
            KubernetesClient client, R object, RuntimeException error, BiConsumer<R, ConditionUpdate> report) {
        String name = object.getKind() + " " + object.getMetadata().getName();
        try {
            reread(client, object).ifPresent(stored -> {
                LOG.warnf(error instanceof KubernetesClientException ? null : error, "%s: %s", name, describe(error));
                String message = "The operator failed: %s.".formatted(describe(error));
                var failed =
                        new ConditionUpdate(ConditionType.Reconciled, Status.False, Reason.OperatorFailed, message);
                report.accept(stored, failed);
            });
        } catch (RuntimeException e) {
            LOG.warnf("%s: %s. That could not be put in its status: %s", name, describe(error), describe(e));
        }
    }

    /** The object as the API server has it now. Empty if it was deleted, even if another has taken its name. */
    public static <R extends HasMetadata> Optional<R> reread(KubernetesClient client, R object) {
        String uid = object.getMetadata().getUid();
        return Optional.ofNullable(client.resource(object).get())
                .filter(stored -> stored.getMetadata().getUid().equals(uid));
    }

    /** Writes a status unless it is the one that the object has. Returns the object as it is stored afterwards. */
    public static <T, R extends CustomResource<?, T>> R writeStatus(KubernetesClient client, R object, T status) {
        if (status.equals(object.getStatus())) {
            return object;
        }
        R changed = client.getKubernetesSerialization().clone(object);
        changed.setStatus(status);
        return client.resource(changed).updateStatus();
    }
}
