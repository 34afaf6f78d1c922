package dev.flushpoint.agent.inspect;

import com.google.common.net.InetAddresses;
import dev.flushpoint.agent.probe.PodNetwork;
import dev.flushpoint.agent.probe.ProbePath;
import dev.flushpoint.agent.probe.ProbeTarget;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus.Lookup;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus.Reply;
import dev.flushpoint.api.diagnosis.PodView.Library;
import dev.flushpoint.api.diagnosis.PodView.Query;
import dev.flushpoint.api.diagnosis.PodView.Resolution;
import dev.flushpoint.api.diagnosis.PodViewResolutionBuilder;
import dev.flushpoint.dataplane.linux.HostProcess;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.Frontend;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.xbill.DNS.Type;

/**
 * Looks a name up as the pod's own resolver would: in its hosts file, and then along its search list.
 *
 * @param answering those of the pod's name servers that answer at all
 */
record PodResolver(PodNetwork pod, List<String> ownAddresses, ResolvConf settings, List<ProbeTarget> answering) {
    private static final int MOST_DNS_PODS = 10;

    /** @param fullName the Service's, unless the query is for a host outside the cluster's domain */
    Resolution resolve(String query, @Nullable String fullName) {
        PodViewResolutionBuilder result =
                PodViewResolutionBuilder.builder().query(query).ndots(settings.ndots());
        List<String> pinned = ResolvConf.lines(pod.etcFile("hosts").orElse("")).stream()
                // A pod that is named like its Service finds its own host name there, which is no fault.
                .filter(words ->
                        InetAddresses.isInetAddress(words.getFirst()) && !ownAddresses.contains(words.getFirst()))
                .filter(words -> words.stream()
                        .anyMatch(word -> word.equalsIgnoreCase(query) || word.equalsIgnoreCase(fullName)))
                .map(List::getFirst)
                .limit(5)
                .toList();
        if (!pinned.isEmpty()) {
            return result.source("/etc/hosts")
                    .answer(new Lookup(Reply.Found, pinned))
                    .build();
        }
        Optional<Library> library = library();
        Map<List<Object>, Lookup> known = new HashMap<>();
        Resolver.Server ask = (server, name, family) -> known.computeIfAbsent(
                List.of(server, name, family),
                _ -> answering.stream()
                                .anyMatch(each -> each.address().getAddress().equals(server))
                        ? ask(new InetSocketAddress(server, PodProber.DNS_PORT), name, family)
                        : NameLookup.only(Reply.NoAnswer));
        Resolver own = new Resolver(settings, library.orElse(Library.glibc), ask);
        Resolver.Result found = own.resolve(query);
        Lookup other = new Resolver(settings, own.library() == Library.glibc ? Library.musl : Library.glibc, ask)
                .resolve(query)
                .answer();
        boolean resolves = found.answer().reply() == Reply.Found;
        return result.source("nameserver %s, search %.300s"
                        .formatted(
                                InetAddresses.toAddrString(settings.servers().getFirst()),
                                settings.search().isEmpty() ? "(none)" : String.join(" ", settings.search())))
                .answer(found.answer())
                .library(library.orElse(null))
                .otherLibrary(other.equals(found.answer()) ? null : other)
                .unanswered(found.unanswered().stream().limit(3).toList())
                .domain(
                        resolves && found.name().length() > query.length()
                                ? found.name().substring(query.length() + 1)
                                : null)
                .onlyFullName(!resolves
                        && found.answer().reply() != Reply.Truncated
                        && fullName != null
                        && own.resolve(fullName + ".").answer().reply() == Reply.Found)
                .byDnsPod(atEachDnsPod(resolves || fullName == null ? found.name() : fullName))
                .build();
    }

    private Lookup ask(InetSocketAddress server, String name, IpFamily family) {
        return pod.call(
                () -> NameLookup.ask(server, name, family == IpFamily.IPv4 ? Type.A : Type.AAAA, settings.edns()));
    }

    private List<Query> atEachDnsPod(String name) {
        try (ExecutorService threads = Executors.newCachedThreadPool()) {
            return answering.getFirst().backends().stream()
                    .filter(server -> ProbePath.allowed(server.getAddress()))
                    .sorted(Comparator.comparing(Frontend::format))
                    .limit(MOST_DNS_PODS)
                    .flatMap(server -> Stream.of(IpFamily.values())
                            .map(family -> Map.entry(
                                    server, CompletableFuture.supplyAsync(() -> ask(server, name, family), threads))))
                    .collect(Collectors.groupingBy(
                            Map.Entry::getKey,
                            LinkedHashMap::new,
                            Collectors.mapping(Map.Entry::getValue, Collectors.toList())))
                    .entrySet()
                    .stream()
                    .map(server -> new Query(
                            name,
                            Frontend.format(server.getKey()),
                            Resolver.joined(server.getValue().stream()
                                    .map(CompletableFuture::join)
                                    .toList())))
                    .toList();
        }
    }

    /** Empty for a static program, and for one that has a resolver of its own and no C library. */
    private Optional<Library> library() {
        HostProcess process = pod.process();
        if (process == null) {
            return Optional.empty();
        }
        try (Stream<String> maps = Files.lines(process.file("maps"), StandardCharsets.ISO_8859_1)) {
            return maps.filter(line -> line.matches(".*/(ld-musl-|libc\\.so\\.6|libc-2\\.).*"))
                    .findFirst()
                    .map(line -> line.contains("/ld-musl-") ? Library.musl : Library.glibc);
        } catch (IOException | UncheckedIOException ended) {
            return Optional.empty();
        }
    }
}
