package dev.flushpoint.agent.inspect;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.agent.probe.Attempt;
import dev.flushpoint.agent.probe.HttpFlow;
import dev.flushpoint.agent.probe.PodNetwork;
import dev.flushpoint.agent.probe.ProbeTarget;
import dev.flushpoint.agent.probe.Prober;
import dev.flushpoint.agent.probe.Schedule;
import dev.flushpoint.api.diagnosis.PacketSpec;
import dev.flushpoint.api.diagnosis.PodProbe.Destination;
import dev.flushpoint.api.diagnosis.Requests;
import dev.flushpoint.api.diagnosis.Requests.Ending;
import dev.flushpoint.api.diagnosis.RequestsBuilder;
import dev.flushpoint.diagnosis.request.HttpGet;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Sends an inspection's GET requests from one place.
 *
 * @param client null for the node's own network
 * @param from that pod's or that node's name
 */
record RequestSender(
        PacketSpec.Gets gets, AddressGuard guard, @Nullable PodNetwork client, String from) {
    /** At an address that is one of many. */
    private static final int FEW = 3;
    /** At the one address that the client uses. */
    private static final int MANY = 20;

    private static final Duration INTERVAL = Duration.ofMillis(15);

    List<Requests> send(List<PacketSpec.Entry> entries) {
        Map<Boolean, List<ProbeTarget>> byMany = entries.stream()
                .map(guard::target)
                .filter(guard::allows)
                .collect(Collectors.partitioningBy(target -> target.to() != Destination.Backend
                        && (client != null || target.to() == Destination.ClusterIP)));
        try (ExecutorService threads = Executors.newCachedThreadPool()) {
            CompletableFuture<List<Requests>> many =
                    CompletableFuture.supplyAsync(() -> send(requireNonNull(byMany.get(true)), MANY, false), threads);
            return Requests.joined(Stream.concat(
                            withProtocolChecked(send(requireNonNull(byMany.get(false)), FEW, false)),
                            many.join().stream())
                    .toList());
        }
    }

    private List<Requests> send(List<ProbeTarget> targets, int each, boolean otherProtocol) {
        List<HttpFlow> flows = targets.stream()
                .map(target -> {
                    boolean backend = target.to() == Destination.Backend;
                    HttpGet get = new HttpGet(
                            gets.host(),
                            backend ? gets.backendPath() : gets.path(),
                            (backend ? gets.backendTls() : gets.tls()) != otherProtocol,
                            null);
                    return new HttpFlow(from, target.to(), target.address(), get, guard::isOwnPod);
                })
                .toList();
        return flows.isEmpty()
                ? List.of()
                : Prober.send(client, flows, Schedule.counted(each, INTERVAL, HttpFlow.TIMEOUT)).stream()
                        .map(Attempt::request)
                        .toList();
    }

    /**
     * A backend that could not read the request is asked once more, with TLS if it was asked without, and the other way
     * round.
     */
    private Stream<Requests> withProtocolChecked(List<Requests> sent) {
        List<ProbeTarget> doubted = sent.stream()
                .filter(each -> each.to() == Destination.Backend && unread(each))
                .map(each -> guard.target(new PacketSpec.Entry(Destination.Backend, each.address())))
                .distinct()
                .toList();
        Set<String> other = send(doubted, 1, true).stream()
                .filter(each -> each.ending() == Ending.Answered && !unread(each))
                .map(Requests::address)
                .collect(Collectors.toSet());
        return sent.stream()
                .map(each -> other.contains(each.address())
                        ? RequestsBuilder.builder(each)
                                .ending(Ending.OtherProtocol)
                                .status(0)
                                .build()
                        : each);
    }

    private static boolean unread(Requests sent) {
        return sent.status() == 400
                || EnumSet.of(Ending.TlsFailed, Ending.Closed, Ending.NotHttp).contains(sent.ending());
    }
}
