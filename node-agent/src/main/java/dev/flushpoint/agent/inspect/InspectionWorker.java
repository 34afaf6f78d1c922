package dev.flushpoint.agent.inspect;

import static java.util.Objects.requireNonNullElse;

import com.google.common.cache.CacheBuilder;
import com.google.common.cache.CacheLoader;
import com.google.common.cache.LoadingCache;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.util.concurrent.MoreExecutors;
import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.probe.Echoes;
import dev.flushpoint.agent.trace.ArrivalTracer;
import dev.flushpoint.api.Phase;
import dev.flushpoint.api.diagnosis.Attempts;
import dev.flushpoint.api.diagnosis.NodeInspection;
import dev.flushpoint.api.diagnosis.NodeInspectionSpec;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus;
import dev.flushpoint.api.diagnosis.NodeInspectionStatusBuilder;
import dev.flushpoint.api.diagnosis.PacketSpec;
import dev.flushpoint.api.diagnosis.PacketSpecBuilder;
import dev.flushpoint.api.diagnosis.TraceReport;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * Answers a node's inspections. Each namespace has its own queue and its own share of the traces, so that none can hold
 * up another. A trace does not queue, since other nodes are waiting for it.
 */
public final class InspectionWorker {
    private static final Logger LOG = Logger.getLogger(InspectionWorker.class);
    private static final Duration LONGEST_ECHO = Duration.ofMinutes(3);
    private static final int MOST_AT_ONCE = 4;
    private static final int MOST_TRACES = 12;
    private static final int TRACES_OF_A_NAMESPACE = 3;
    private static final PacketSpec NO_PACKETS = PacketSpecBuilder.builder().build();

    private final Store store;
    private final InspectionContext context;
    private final boolean tracing;
    private final Echoes echoes = new Echoes();
    private final Multiset<String> traces = HashMultiset.create();
    private final ExecutorService answering = Executors.newFixedThreadPool(
            MOST_AT_ONCE, Thread.ofPlatform().name("inspector").daemon().factory());

    /** A queue is forgotten once it is idle. */
    private final LoadingCache<String, Executor> queues = CacheBuilder.newBuilder()
            .weakValues()
            .build(CacheLoader.from(() -> MoreExecutors.newSequentialExecutor(answering)));

    /** Where the inspections come from, and where their answers go. */
    public interface Store {
        /** False once the inspection has been deleted. */
        boolean holds(NodeInspection inspection);

        /** Returns false if the inspection is gone, or has left the expected phase. */
        boolean write(NodeInspection inspection, Phase expected, NodeInspectionStatus status);
    }

    public InspectionWorker(Store store, InspectionContext context, boolean tracing) {
        this.store = store;
        this.context = context;
        this.tracing = tracing;
    }

    /** Other nodes start to send once an inspection is Running, so its echoes and its trace must be ready by then. */
    public void take(NodeInspection inspection) {
        PacketSpec packets = requireNonNullElse(inspection.getSpec().packets(), NO_PACKETS);
        long start = context.clock().now();
        BooleanSupplier wanted =
                () -> store.holds(inspection) && !context.clock().elapsed(LONGEST_ECHO, start);

        try {
            List<String> echoing = echoes.start(packets, context.pods(), wanted);
            Supplier<NodeInspectionStatus> inspect = () -> inspect(inspection, packets, echoing);
            PacketSpec.TraceSpec asked = packets.trace();
            if (asked != null && !tracing) {
                decline(inspection, "tracing is turned off");
            } else if (asked != null) {
                startLong(inspection, () -> trace(inspection, asked, echoing));
            } else if (packets.seconds() > 0) {
                startLong(inspection, () -> claimAndAnswer(inspection, echoing, inspect));
            } else if (claim(inspection, echoing)) {
                queues.getUnchecked(inspection.getSpec().service().namespace()).execute(() -> {
                    // A diagnosis that has timed out has deleted its NodeInspections.
                    if (store.holds(inspection)) {
                        answer(inspection, echoing, inspect);
                    }
                });
            }
        } catch (RuntimeException e) {
            store.write(inspection, Phase.Pending, failed(inspection, e));
        }
    }

    private NodeInspectionStatus inspect(NodeInspection inspection, PacketSpec packets, List<String> echoing) {
        NodeInspectionStatusBuilder running =
                NodeInspectionStatusBuilder.builder().phase(Phase.Running).echoing(echoing);
        return new Inspector(inspection.getSpec(), packets, context).inspect(sofar -> {
            Attempts totals = new Attempts(sofar.to(), sofar.sent(), sofar.failed(), List.of(), List.of(), List.of());
            store.write(
                    inspection, Phase.Running, running.counts(List.of(totals)).build());
        });
    }

    /** A trace, and an inspection that watches for a time, have a thread of their own. */
    private void startLong(NodeInspection inspection, Runnable work) {
        String namespace = inspection.getSpec().service().namespace();
        if (!beginTrace(namespace)) {
            decline(inspection, "it is busy with other traces");
            return;
        }
        Thread.ofPlatform().name("trace").daemon().start(() -> {
            try {
                work.run();
            } catch (Refusal e) {
                decline(inspection, e.getMessage());
            } catch (RuntimeException e) {
                store.write(inspection, Phase.Pending, failed(inspection, e));
            } finally {
                endTrace(namespace);
            }
        });
    }

    private void trace(NodeInspection inspection, PacketSpec.TraceSpec asked, List<String> echoing) {
        NodeInspectionSpec spec = inspection.getSpec();
        if (asked.arrivalsAt().isEmpty()) {
            try (TraceInspection trace = new TraceInspection(spec, context)) {
                claimAndAnswer(
                        inspection,
                        echoing,
                        () -> trace.finish(inspection.getMetadata().getName()));
            }
        } else {
            try (ArrivalTracer tracer =
                    new ArrivalTracer(spec.node(), asked, context.routesOf(spec.service()), context.proxies())) {
                claimAndAnswer(
                        inspection,
                        echoing,
                        () -> NodeInspectionStatus.traced(new TraceReport(
                                0, asked.probe(), List.of(), List.of(), tracer.report(context.clock()))));
            }
        }
    }

    private synchronized boolean beginTrace(String namespace) {
        return traces.size() < MOST_TRACES && traces.count(namespace) < TRACES_OF_A_NAMESPACE && traces.add(namespace);
    }

    private synchronized void endTrace(String namespace) {
        traces.remove(namespace);
    }

    private void decline(NodeInspection inspection, @Nullable String why) {
        store.write(inspection, Phase.Pending, NodeInspectionStatus.in(Phase.Completed, why));
    }

    private void claimAndAnswer(NodeInspection inspection, List<String> echoing, Supplier<NodeInspectionStatus> work) {
        if (claim(inspection, echoing)) {
            answer(inspection, echoing, work);
        }
    }

    private boolean claim(NodeInspection inspection, List<String> echoing) {
        return store.write(
                inspection,
                Phase.Pending,
                NodeInspectionStatus.in(Phase.Running, null).withEchoing(echoing));
    }

    private void answer(NodeInspection inspection, List<String> echoing, Supplier<NodeInspectionStatus> work) {
        NodeInspectionStatus answer;
        try {
            answer = work.get();
        } catch (RuntimeException e) {
            answer = failed(inspection, e);
        }
        store.write(inspection, Phase.Running, answer.withEchoing(echoing));
    }

    /** The cause can quote other namespaces' rules, so it goes only to the log. */
    private static NodeInspectionStatus failed(NodeInspection inspection, RuntimeException cause) {
        LOG.warnf(cause, "Could not inspect %s", inspection.getSpec().service().qualifiedName());
        return NodeInspectionStatus.in(
                Phase.Completed, "its agent failed; an administrator finds the cause in that agent's log");
    }
}
