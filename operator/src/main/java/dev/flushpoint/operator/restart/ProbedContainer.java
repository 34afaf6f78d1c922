package dev.flushpoint.operator.restart;

import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.run.Exposure;
import dev.flushpoint.api.run.RestartLimit;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerState;
import io.fabric8.kubernetes.api.model.ContainerStateRunning;
import io.fabric8.kubernetes.api.model.ContainerStatus;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.Probe;
import io.fabric8.kubernetes.api.model.Volume;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A container that kubelet may probe: one of a pod's own, or a native sidecar.
 *
 * @param status null until kubelet has reported one
 */
record ProbedContainer(Pod pod, Container spec, @Nullable ContainerStatus status) {
    private static final Set<String> LOCK_PATHS =
            Set.of("/run/xtables.lock", "/var/run/xtables.lock", "/run", "/var/run", "");

    static Stream<ProbedContainer> of(Pod pod) {
        List<ContainerStatus> statuses = Stream.concat(
                        pod.getStatus().getInitContainerStatuses().stream(),
                        pod.getStatus().getContainerStatuses().stream())
                .toList();
        return Stream.concat(
                        pod.getSpec().getInitContainers().stream()
                                .filter(init -> "Always".equals(init.getRestartPolicy())),
                        pod.getSpec().getContainers().stream())
                .map(container -> new ProbedContainer(
                        pod,
                        container,
                        statuses.stream()
                                .filter(each -> each.getName().equals(container.getName()))
                                .findFirst()
                                .orElse(null)));
    }

    /** Whether the fault can reach the container at all. */
    boolean reachedBy(Exposure fault) {
        return switch (fault.blocks()) {
            case Nothing -> false;
            // Pods on the host's network too: loopback is tracked, and they use ClusterIPs like any other.
            case Connections, Services -> true;
            // Existing Services keep working, so only kube-proxy's own pod notices.
            case Proxy -> sharesPodWith(fault.proxyContainer());
            // Whoever waits for the lock, as a CNI's agent does, has to mount it from the host.
            case XtablesLock -> sharesPodWith(fault.proxyContainer()) || podMountsLock();
        };
    }

    /**
     * What an exec probe, or the handler behind an HTTP or gRPC probe, does inside cannot be seen, so each is taken to
     * need whatever the fault blocks. The kernel answers a TCP probe for the application, so that fails only if it gets
     * no conntrack entry, is aimed at a Service, or finds a stopped process's backlog full.
     */
    private boolean canFail(@Nullable Probe probe, Exposure fault) {
        boolean answeredByKernel = probe != null
                && probe.getTcpSocket() != null
                && requireNonNullElse(probe.getTcpSocket().getHost(), "").matches("|localhost|127\\..*|::1");
        return probe != null && reachedBy(fault) && !(answeredByKernel && fault.blocks() == Exposure.Blocks.Services);
    }

    /** The probes that the fault can fail and that restart the container. A startup probe ends at its first success. */
    Stream<Probe> killers(Exposure fault) {
        return Stream.concat(
                        Stream.ofNullable(spec.getLivenessProbe()),
                        Stream.ofNullable(spec.getStartupProbe()).filter(_ -> !started()))
                .filter(probe -> canFail(probe, fault));
    }

    /** The longest that each trial may last, in seconds, if the container's probes are passing. */
    long limit(Exposure fault) {
        return killers(fault)
                .mapToLong(probe -> ProbeBudget.of(probe).perTrial(fault.trials(), fault.gapMillis() / 1_000))
                .min()
                .orElse(RestartLimit.UNLIMITED);
    }

    /** The same, less the failures that may have been counted already. */
    long limitNow(Exposure fault, LivenessFailures failures, Instant now) {
        Optional<Instant> runningSince = runningSince();
        if (runningSince.isEmpty()) {
            return limit(fault);
        }
        Probe startup = spec.getStartupProbe();
        if (!started() && canFail(startup, fault)) {
            long failingFor = Duration.between(runningSince.get(), now).toSeconds()
                    - requireNonNullElse(startup.getInitialDelaySeconds(), 0);
            long left = ProbeBudget.of(startup).perTrial(fault.trials(), 0) - Math.max(0, failingFor);
            return Math.clamp(left, 0, limit(fault));
        }
        // kubelet does not publish its count, so after a recent failure the next one may be the last.
        Probe liveness = spec.getLivenessProbe();
        boolean failing = canFail(liveness, fault)
                && failures.latest(pod, spec.getName())
                        .filter(failed -> !failed.isBefore(runningSince.get()))
                        .filter(failed -> Duration.between(failed, now).abs().toSeconds()
                                <= ProbeBudget.of(liveness).resettingGap() + 1)
                        .isPresent();
        return failing ? 0 : limit(fault);
    }

    /** How long an attempt that began during the fault can go on after it. */
    Duration longestAttempt() {
        return Duration.ofSeconds(Stream.of(spec.getLivenessProbe(), spec.getStartupProbe(), spec.getReadinessProbe())
                .filter(Objects::nonNull)
                .mapToLong(Probe::getTimeoutSeconds)
                .max()
                .orElse(0));
    }

    /** How long kubelet lets the container take to stop. Its status shows nothing until then. */
    Duration gracePeriod(Exposure fault) {
        long ofPod = requireNonNullElse(pod.getSpec().getTerminationGracePeriodSeconds(), 30L);
        long seconds = killers(fault)
                .mapToLong(probe -> requireNonNullElse(probe.getTerminationGracePeriodSeconds(), ofPod))
                .max()
                .orElse(0);
        // kubelet gives every container two seconds, also after a preStop hook has used up the period.
        return Duration.ofSeconds(Math.min(seconds, RestartLimit.UNLIMITED) + 2);
    }

    /** When the container last ended, and the time before. A container that has done its work is not counted. */
    Stream<Instant> endings() {
        if (status == null) {
            return Stream.empty();
        }
        boolean always = "Always"
                .equals(requireNonNullElse(
                        spec.getRestartPolicy(), pod.getSpec().getRestartPolicy()));
        return Stream.concat(
                        Stream.ofNullable(status.getLastState())
                                .flatMap(state -> Stream.ofNullable(state.getTerminated())),
                        Stream.ofNullable(status.getState())
                                .flatMap(state -> Stream.ofNullable(state.getTerminated()))
                                .filter(ended -> always || ended.getExitCode() != 0))
                .flatMap(ended -> Stream.ofNullable(ended.getFinishedAt()))
                .map(Instant::parse);
    }

    private boolean started() {
        return status != null && Boolean.TRUE.equals(status.getStarted());
    }

    private Optional<Instant> runningSince() {
        return Optional.ofNullable(status)
                .map(ContainerStatus::getState)
                .map(ContainerState::getRunning)
                .map(ContainerStateRunning::getStartedAt)
                .map(Instant::parse);
    }

    private boolean sharesPodWith(@Nullable String containerId) {
        return containerId != null
                && pod.getStatus().getContainerStatuses().stream()
                        .anyMatch(each ->
                                requireNonNullElse(each.getContainerID(), "").endsWith("//" + containerId));
    }

    private boolean podMountsLock() {
        return pod.getSpec().getVolumes().stream()
                .map(Volume::getHostPath)
                .anyMatch(host ->
                        host != null && LOCK_PATHS.contains(host.getPath().replaceFirst("/+$", "")));
    }
}
