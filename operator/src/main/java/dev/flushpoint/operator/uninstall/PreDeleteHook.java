package dev.flushpoint.operator.uninstall;

import dev.flushpoint.api.Experiment;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.node.NodeDataplane;
import dev.flushpoint.api.registry.Kinds;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.schedule.ExperimentSchedule;
import dev.flushpoint.apiclient.DirectApiClient;
import dev.flushpoint.operator.kube.ConcurrentRequests;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.api.model.Service;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.net.HttpURLConnection;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/**
 * The chart's pre-delete hook. Helm removes the agents and their rights together, so every fault must be ended and its
 * restore verified first. While a node is not known to be clean, the hook fails and the agents stay.
 */
public record PreDeleteHook(KubernetesClient client, String namespace) {
    private static final Duration TIMEOUT = Duration.ofMinutes(3);
    private static final Duration POLL_INTERVAL = Duration.ofMillis(500);

    /** How long the operator gets to record the results once every node is clean. It may not be running. */
    private static final Duration OPERATOR_TIMEOUT = Duration.ofSeconds(20);

    /** Takes the release's namespace. */
    public static void main(String[] arguments) {
        boolean clean;
        try (DirectApiClient direct = new DirectApiClient(
                Config.autoConfigure(null),
                Path.of(System.getProperty("java.io.tmpdir"), "api-servers"),
                new KubernetesSerialization())) {
            direct.refresh();
            PreDeleteHook hook = new PreDeleteHook(direct.client(), arguments[0]);
            clean = hook.run();
            if (clean) {
                hook.deleteScratchServices();
                hook.markDataplanesUnknown();
            }
        }
        System.exit(clean ? 0 : 1);
    }

    private boolean run() {
        Instant giveUp = Instant.now().plus(TIMEOUT);
        Instant lastFault = Instant.now();
        while (true) {
            try {
                List<HasMetadata> open = open();
                open.forEach(this::abort);
                List<String> unclean = open.stream()
                        .flatMap(PreDeleteHook::uncleanNode)
                        .distinct()
                        .toList();
                Instant now = Instant.now();
                lastFault = unclean.isEmpty() ? lastFault : now;
                if (open.isEmpty() || now.isAfter(giveUp) || now.isAfter(lastFault.plus(OPERATOR_TIMEOUT))) {
                    open.stream().filter(_ -> unclean.isEmpty()).forEach(this::removeFinalizer);
                    System.out.println(
                            unclean.isEmpty()
                                    ? "No fault is in place."
                                    : "Not known to be clean: %s. The agents stay and keep trying; docs/runbook.md has the manual steps. To uninstall anyway, add --no-hooks."
                                            .formatted(String.join(", ", unclean)));
                    return unclean.isEmpty();
                }
            } catch (KubernetesClientException e) {
                if (Instant.now().isAfter(giveUp.plus(OPERATOR_TIMEOUT))) {
                    System.out.println("Could not check for faults: " + e.getMessage());
                    return false;
                }
            }
            LockSupport.parkNanos(POLL_INTERVAL.toNanos());
        }
    }

    /** The operator may be down or still deleting these, and their owners stay after the uninstall. */
    private void deleteScratchServices() {
        deleteScratch(Service.class);
        deleteScratch(EndpointSlice.class);
    }

    /** The EndpointSlice controller copies a Service's labels to the slices that it makes, and deletes those itself. */
    private <T extends HasMetadata> void deleteScratch(Class<T> kind) {
        client.resources(kind)
                .inNamespace(namespace)
                .withLabels(Names.labels("scratch"))
                .withoutLabel("endpointslice.kubernetes.io/managed-by", "endpointslice-controller.k8s.io")
                .list()
                .getItems()
                .forEach(object -> client.resource(object).delete());
    }

    /** NodeDataplanes remain after the uninstall, but nothing will update their conditions. */
    private void markDataplanesUnknown() {
        ConcurrentRequests.map(list(NodeDataplane.class).toList(), this::markUnknown)
                .forEach(error -> error.ifPresent(System.out::println));
    }

    /** Returns an error message instead of throwing, because a failure here must not block the uninstall. */
    private Optional<String> markUnknown(NodeDataplane dataplane) {
        try {
            String message = "Flushpoint was uninstalled, so nothing is checked.";
            dataplane.setStatus(dataplane.getStatus().unknown(Reason.Uninstalled, message, Instant.now()));
            client.resource(dataplane).unlock().updateStatus();
            return Optional.empty();
        } catch (KubernetesClientException e) {
            return Optional.of("Could not mark the NodeDataplane %s as Unknown: %s"
                    .formatted(dataplane.getMetadata().getName(), e.getMessage()));
        }
    }

    /** The objects that could still inject a fault, or that only the operator could finalize. */
    private List<HasMetadata> open() {
        List<HasMetadata> open = new ArrayList<>();
        // A schedule stores its active run before it creates the experiment, so that one may not be listed yet.
        list(ExperimentSchedule.class)
                .filter(schedule -> Names.abortReason(schedule).isEmpty()
                        || schedule.getStatus().active() != null)
                .forEach(open::add);
        for (Class<? extends Experiment<?, ?>> kind : Kinds.EXPERIMENTS) {
            list(kind)
                    .filter(experiment -> experiment.getStatus().phase() != Phase.Completed
                            || experiment.hasFinalizer(Names.FINALIZER))
                    .forEach(open::add);
        }
        list(NodeRun.class)
                .filter(run -> run.getStatus().phase() != Phase.Completed
                        || run.labelledOpen()
                        || run.hasFinalizer(Names.FINALIZER))
                .forEach(open::add);
        return open;
    }

    private <T extends HasMetadata> Stream<T> list(Class<T> kind) {
        try {
            return client.resources(kind).list().getItems().stream();
        } catch (KubernetesClientException e) {
            if (e.getCode() == HttpURLConnection.HTTP_NOT_FOUND) {
                // The kind's CRD has already been deleted.
                return Stream.empty();
            }
            throw e;
        }
    }

    private static Stream<String> uncleanNode(HasMetadata object) {
        return object instanceof NodeRun run && run.mayHaveFaultInPlace()
                ? Stream.of(run.getSpec().node())
                : Stream.empty();
    }

    /** The annotation stays, so a later install does not start what was still queued or scheduled. */
    private void abort(HasMetadata object) {
        if (Names.abortReason(object).isEmpty()) {
            object.getMetadata().getAnnotations().put(Names.ABORT, Reason.Uninstalled.name());
            object.setMetadata(client.resource(object).update().getMetadata());
        }
    }

    private void removeFinalizer(HasMetadata object) {
        if (object.removeFinalizer(Names.FINALIZER)) {
            client.resource(object).update();
        }
        if (object instanceof NodeRun) {
            String name = object.getMetadata().getName();
            client.pods().inNamespace(namespace).withName(name).delete();
        }
    }
}
