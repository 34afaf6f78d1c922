package dev.flushpoint.agent.run;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.agent.AgentConfig;
import dev.flushpoint.agent.Poll;
import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.Threads;
import dev.flushpoint.agent.dataplane.KernelLock;
import dev.flushpoint.agent.linux.SystemException;
import dev.flushpoint.agent.proxy.ProxyFinder;
import dev.flushpoint.agent.repair.RepairCoordinator;
import dev.flushpoint.agent.run.journal.CrashRecovery;
import dev.flushpoint.agent.run.journal.Journal;
import dev.flushpoint.agent.run.order.AbortPoller;
import dev.flushpoint.agent.run.order.AbortSignal;
import dev.flushpoint.agent.run.order.PeerRun;
import dev.flushpoint.agent.run.order.RunAgeCheck;
import dev.flushpoint.agent.run.order.RunStatusReporter;
import dev.flushpoint.agent.run.order.StatusWriter;
import dev.flushpoint.agent.run.order.StopSwitch;
import dev.flushpoint.agent.run.preflight.Preflight;
import dev.flushpoint.agent.run.trial.RolloutTask;
import dev.flushpoint.agent.run.trial.RunExecutor;
import dev.flushpoint.agent.run.trial.WitnessClient;
import dev.flushpoint.agent.run.trial.WitnessTask;
import dev.flushpoint.agent.watch.DataplaneReporter;
import dev.flushpoint.agent.watch.InspectionDispatcher;
import dev.flushpoint.agent.watch.KubernetesClusterApi;
import dev.flushpoint.api.Durations;
import dev.flushpoint.api.Names;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.Reason;
import dev.flushpoint.api.run.NodeRun;
import dev.flushpoint.api.run.NodeRunSpec;
import dev.flushpoint.api.run.Termination;
import dev.flushpoint.cluster.DirectApiClient;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.informers.ResourceEventHandler;
import io.fabric8.kubernetes.client.informers.SharedIndexInformer;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.quarkus.runtime.ShutdownEvent;
import io.quarkus.runtime.StartupEvent;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.InetSocketAddress;
import java.nio.channels.FileChannel;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.stream.Stream;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Takes this node's NodeRuns, oldest first and one at a time. */
@Singleton
public final class RunDispatcher {
    private static final Logger LOG = Logger.getLogger(RunDispatcher.class);
    private static final Duration SHUTDOWN_PATIENCE = Duration.ofSeconds(20);

    private final AgentConfig config;
    private final MetricsServer port = new MetricsServer();
    private final MeterRegistry metrics = port.metrics();
    private final DirectApiClient api;
    private final StatusWriter writer;
    private final Journal journal;
    private final Preflight preflight;
    private final CrashRecovery leftovers;
    private final RepairCoordinator interlock;
    private final Semaphore news = new Semaphore(0);
    /** Runs that this agent has taken. The informer may go on showing them as unfinished for a moment. */
    private final Map<String, AbortSignal> taken = new ConcurrentHashMap<>();

    private volatile @Nullable SharedIndexInformer<NodeRun> runs;
    private volatile @Nullable DataplaneReporter watch;
    private volatile @Nullable InspectionDispatcher inspections;
    private volatile boolean busy;
    private volatile boolean closing;

    RunDispatcher(AgentConfig config) {
        this.config = config;
        api = new DirectApiClient(
                Config.autoConfigure(null), config.stateDir().resolve("api-servers"), new KubernetesSerialization());
        writer = new StatusWriter(api.client());
        journal = new Journal(config.stateDir());
        ProxyFinder finder = new ProxyFinder(
                config.proxyMetricsPort(),
                config.proxySyncPeriod().map(Durations::parse),
                new KernelLock(config.stateDir()));
        KubernetesClusterApi cluster =
                new KubernetesClusterApi(api.client(), config.node(), config.namespace(), config.lever());
        interlock = new RepairCoordinator(config.watch() && config.repair());
        preflight = new Preflight(config, api.client(), finder, cluster, interlock);
        leftovers = new CrashRecovery(journal, undo -> undo.restorer(finder, cluster));
    }

    void start(@Observes StartupEvent event) {
        writer.start();
        port.serve(new InetSocketAddress(config.host(), config.port()), this::connected);
        Gauge.builder("flushpoint.agent.api.connected", () -> connected() ? 1 : 0)
                .description("Whether the agent's watches are open and its status is delivered")
                .register(metrics);
        Threads.vital("runs", this::work);
    }

    void shutDown(@Observes ShutdownEvent event) {
        closing = true;
        taken.values().forEach(stop -> stop.request(Termination.aborted(Reason.AgentShutdown)));
        Poll.until(SHUTDOWN_PATIENCE, () -> !busy);
        writer.flush(Duration.ofSeconds(3));
        Optional.ofNullable(watch).ifPresent(DataplaneReporter::signOff);
    }

    /** The agent is Ready only while it hears from the API server and is heard. */
    private boolean connected() {
        return Optional.ofNullable(runs).filter(SharedIndexInformer::isWatching).isPresent()
                && Optional.ofNullable(inspections)
                        .filter(InspectionDispatcher::watching)
                        .isPresent()
                && (!config.watch()
                        || Optional.ofNullable(watch)
                                .filter(DataplaneReporter::upToDate)
                                .isPresent());
    }

    private void keepConnectionOpen() {
        while (true) {
            Poll.sleep(Duration.ofMinutes(1));
            api.keepConnectionOpen();
        }
    }

    private void work() {
        // Two agents, of two releases or two installs, must never share a node.
        try (FileChannel lock = FileChannel.open(
                config.stateDir().resolve("agent.lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
            lock.lock();
            leftovers.endFault();
            SharedIndexInformer<NodeRun> informer = connect();
            runs = informer;
            HeapTrimmer.start(() -> busy);
            InspectionDispatcher answering = new InspectionDispatcher(api.client(), config.node(), preflight.finder());
            answering.start();
            inspections = answering;
            Thread.startVirtualThread(this::keepConnectionOpen);
            List<NodeRun> claimed = unfinished(informer)
                    .filter(run -> run.getStatus().phase() != Phase.Pending)
                    .toList();
            try (RepairCoordinator.Hold _ = claimed.stream()
                    .findFirst()
                    .map(run -> RunExecutor.hold(interlock, run, new AbortSignal()))
                    .orElse(() -> {})) {
                if (config.watch()) {
                    DataplaneReporter started = new DataplaneReporter(
                            api.client(), config.node(), config.pod().orElse(null), metrics);
                    started.start(preflight.finder(), interlock, preflight.cluster());
                    watch = started;
                }
                leftovers
                        .finishJournal(claimed, writer)
                        .ifPresent(run -> taken.put(run.getMetadata().getUid(), new AbortSignal()));
            }
            while (!closing) {
                unfinished(informer).findFirst().ifPresentOrElse(this::take, news::acquireUninterruptibly);
            }
        } catch (IOException e) {
            throw new SystemException("lock " + config.stateDir(), e);
        }
    }

    private SharedIndexInformer<NodeRun> connect() {
        while (true) {
            api.refresh();
            try {
                return api.client()
                        .resources(NodeRun.class)
                        .withLabel(Names.NODE, Names.labelValue(config.node()))
                        .runnableInformer(0)
                        .exceptionHandler((started, _) -> started)
                        .addEventHandler(new Orders())
                        .run();
            } catch (KubernetesClientException e) {
                LOG.warnf("Cannot watch NodeRuns yet: %s", e.getMessage());
                leftovers.tryToEndFault();
                Poll.sleep(Duration.ofSeconds(2));
            }
        }
    }

    private Stream<NodeRun> unfinished(SharedIndexInformer<NodeRun> informer) {
        return informer.getStore().list().stream()
                .filter(run -> run.getSpec().node().equals(config.node())
                        && !run.getStatus().settled()
                        // Other agents count a run towards the limit by this label, so none is claimed without it.
                        && (run.getStatus().phase() != Phase.Pending
                                || run.getMetadata().getLabels().containsKey(Names.OPEN))
                        && !taken.containsKey(run.getMetadata().getUid()))
                .sorted(Comparator.comparing(run -> run.getMetadata().getCreationTimestamp()));
    }

    private void take(NodeRun seen) {
        String uid = seen.getMetadata().getUid();
        AbortSignal stop = new AbortSignal();
        taken.put(uid, stop);
        busy = true;
        try {
            api.refresh();
            NodeRun run = api.client().resource(seen).get();
            if (!closing
                    && run != null
                    && run.getMetadata().getUid().equals(uid)
                    && !run.getStatus().settled()) {
                carryOut(run, stop);
            }
        } catch (KubernetesClientException e) {
            taken.remove(uid);
            if (e.getCode() != HttpURLConnection.HTTP_CONFLICT) {
                LOG.warnf("%s: could not claim it: %s", seen.getMetadata().getName(), e.getMessage());
                Poll.sleep(Duration.ofSeconds(1));
            }
        } finally {
            busy = false;
        }
    }

    /** A run is injected only by the agent that moved it out of Pending, and so at most once. */
    private void carryOut(NodeRun found, AbortSignal stop) {
        boolean fresh = found.getStatus().phase() == Phase.Pending;
        NodeRun run = fresh ? writer.claim(found) : found;
        RunStatusReporter report = writer.reportOn(run);
        if (fresh) {
            run.requestedEnding().ifPresent(stop::request);
            report.complete(endingOf(run, report, stop));
        } else {
            leftovers.finishUnjournalled(report);
        }
        metrics.counter(
                        "flushpoint.agent.runs",
                        "ending",
                        requireNonNull(report.status().ending()).kind().name())
                .increment();
    }

    private Termination endingOf(NodeRun run, RunStatusReporter report, AbortSignal stop) {
        NodeRunSpec order = run.getSpec();
        try (AbortPoller _ =
                new AbortPoller(api.client(), new StopSwitch(api.client(), config.namespace()), run, stop)) {
            RunAgeCheck.check(run);
            if (order.witnessOf() != null) {
                return new WitnessTask(
                                order,
                                new PeerRun(api.client(), order.witnessOf().run()),
                                report,
                                stop)
                        .carryOut(preflight);
            }
            if (order.rollout() != null) {
                return new RolloutTask(order, report, stop).carryOut(preflight);
            }
            Optional<WitnessClient> witness = Optional.ofNullable(order.witness())
                    .map(node -> new WitnessClient(new PeerRun(api.client(), run.witnessName()), node));
            return new RunExecutor(run, witness, journal, interlock, report, stop).carryOut(preflight);
        } catch (Refusal refusal) {
            return Termination.of(Termination.Kind.Refused, refusal.reason(), String.valueOf(refusal.getMessage()));
        } catch (AbortSignal.Requested requested) {
            return stop.ending().orElseThrow();
        } catch (RuntimeException e) {
            LOG.errorf(e, "%s failed", run.getMetadata().getName());
            return Termination.of(
                    Termination.Kind.Error,
                    Reason.AgentFailed,
                    "The agent failed: %s.".formatted(requireNonNullElse(e.getMessage(), e.toString())));
        }
    }

    private final class Orders implements ResourceEventHandler<NodeRun> {
        @Override
        public void onAdd(NodeRun run) {
            AbortSignal stop = taken.get(run.getMetadata().getUid());
            if (stop != null) {
                run.requestedEnding().ifPresent(stop::request);
            }
            news.release();
        }

        @Override
        public void onUpdate(NodeRun old, NodeRun run) {
            onAdd(run);
        }

        @Override
        public void onDelete(NodeRun run, boolean finalStateUnknown) {
            AbortSignal stop = taken.remove(run.getMetadata().getUid());
            if (stop != null) {
                stop.request(Termination.aborted(Reason.Deleted));
            }
        }
    }
}
