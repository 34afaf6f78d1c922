package dev.flushpoint.agent.inspect;

import com.google.common.base.Splitter;
import com.google.common.net.InetAddresses;
import dev.flushpoint.api.diagnosis.PodView.Library;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The parts of a resolv.conf that decide where a name is looked up. */
record ResolvConf(List<InetAddress> servers, List<String> search, int ndots, boolean edns) {
    private static final int MOST_SERVERS = 3;
    private static final int MOST_DOMAINS = 32;

    /** As in the C library, a file that names no server means the local host. */
    static ResolvConf parse(String text) {
        List<InetAddress> servers = new ArrayList<>();
        List<String> search = List.of();
        int ndots = 1;
        for (List<String> words : lines(text)) {
            List<String> values = words.subList(1, words.size());
            switch (words.getFirst()) {
                case "nameserver" ->
                    values.stream()
                            .limit(1)
                            .filter(InetAddresses::isInetAddress)
                            .map(InetAddresses::forString)
                            .forEach(servers::add);
                case "search", "domain" ->
                    search = values.stream()
                            .filter(domain -> domain.matches("[\\w.-]{1,253}") && !domain.equals("."))
                            .limit(MOST_DOMAINS)
                            .toList();
                case "options" ->
                    ndots = values.stream()
                            .filter(option -> option.matches("ndots:\\d{1,2}"))
                            .map(option -> Integer.valueOf(option.substring("ndots:".length())))
                            .reduce(ndots, (_, last) -> last);
                default -> {}
            }
        }
        List<InetAddress> used = servers.stream().limit(MOST_SERVERS).toList();
        return new ResolvConf(
                used.isEmpty() ? List.of(InetAddress.ofLiteral("127.0.0.1")) : used,
                search,
                ndots,
                lines(text).stream().anyMatch(words -> words.getFirst().equals("options") && words.contains("edns0")));
    }

    /** The words of each line that has any, without comments. A hosts file has the same form. */
    static List<List<String>> lines(String text) {
        return text.lines()
                .map(line -> Splitter.onPattern("\\s+").omitEmptyStrings().splitToList(line.replaceFirst("[#;].*", "")))
                .filter(words -> !words.isEmpty())
                .toList();
    }

    /**
     * The names that a resolver tries for a query, in order. With enough dots, musl does not go on to the search list.
     */
    List<String> candidates(String query, Library library) {
        boolean asItIsFirst = query.chars().filter(letter -> letter == '.').count() >= ndots;
        if (query.endsWith(".") || (asItIsFirst && library == Library.musl)) {
            return List.of(query.replaceFirst("\\.$", ""));
        }
        Stream<String> expanded = search.stream().map(domain -> query + "." + domain.replaceFirst("\\.$", ""));
        return (asItIsFirst ? Stream.concat(Stream.of(query), expanded) : Stream.concat(expanded, Stream.of(query)))
                .toList();
    }
}
