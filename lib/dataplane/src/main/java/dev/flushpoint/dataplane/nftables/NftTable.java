package dev.flushpoint.dataplane.nftables;

import com.google.common.base.CharMatcher;
import com.google.common.collect.Maps;
import dev.flushpoint.dataplane.rules.RuleChange;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * kube-proxy's table, as nft lists it.
 *
 * @param properties the table's comment and flags
 * @param sets the sets and maps
 */
record NftTable(boolean exists, List<String> properties, Map<String, Chain> chains, Map<String, NamedSet> sets) {
    private static final Pattern QUOTED = Pattern.compile("\"[^\"]*\"");
    private static final CharMatcher END_OF_NAME = CharMatcher.anyOf(" ,}");

    /**
     * @param hook for a base chain, its type and hook, such as "nat output"; otherwise empty
     * @param declaration the statements that are not rules
     *
     */
    record Chain(String hook, List<String> declaration, List<String> rules) {
        Chain withRules(List<String> others) {
            return new Chain(hook, declaration, others);
        }
    }

    /**
     * @param keyword "set" or "map"
     * @param elements by their keys
     */
    record NamedSet(String keyword, List<String> declaration, Map<String, String> elements) {}

    static NftTable absent() {
        return new NftTable(false, List.of(), Map.of(), Map.of());
    }

    static NftTable parse(String dump) {
        return new NftTableParser(dump).parse();
    }

    /** Only the names of a Service's own chains hold a slash. */
    static boolean perService(String chain) {
        return chain.indexOf('/') >= 0;
    }

    /** Whether packets fill the set, for session affinity. */
    static boolean holdsClients(String set) {
        return set.startsWith("affinity-");
    }

    static String unquoted(String text) {
        return text.indexOf('"') < 0 ? text : QUOTED.matcher(text).replaceAll("");
    }

    /** The chains that a rule or a map element names. */
    static Stream<String> jumps(String text) {
        return namesAfter(text, "jump ", "goto ");
    }

    /** The sets and maps that a rule names. */
    static Stream<String> lookups(String rule) {
        return namesAfter(rule, "@");
    }

    /** A pattern would take several times as long, and this runs on every rule of a large table. */
    private static Stream<String> namesAfter(String text, String... prefixes) {
        String bare = unquoted(text);
        Stream.Builder<String> names = Stream.builder();
        for (String prefix : prefixes) {
            for (int at = bare.indexOf(prefix); at >= 0; at = bare.indexOf(prefix, at + 1)) {
                if (at == 0 || bare.charAt(at - 1) == ' ') {
                    int end = END_OF_NAME.indexIn(bare, at + prefix.length());
                    names.add(bare.substring(at + prefix.length(), end < 0 ? bare.length() : end));
                }
            }
        }
        return names.build();
    }

    NftTable withoutRules() {
        return new NftTable(
                exists, properties, Maps.transformValues(chains, chain -> chain.withRules(List.of())), sets);
    }

    boolean dormant() {
        return properties.stream().anyMatch(line -> line.startsWith("flags ") && line.contains("dormant"));
    }

    List<String> rules(String chain) {
        Chain found = chains.get(chain);
        return found == null ? List.of() : found.rules();
    }

    String countRules(Collection<String> names) {
        return RuleChange.count(
                names.stream().mapToLong(chain -> rules(chain).size()).sum(), "rule");
    }

    Map<String, String> elements(String set) {
        NamedSet found = sets.get(set);
        return found == null ? Map.of() : found.elements();
    }

    List<String> sharedChains() {
        return chains.keySet().stream().filter(chain -> !perService(chain)).toList();
    }

    boolean isBaseChain(String chain) {
        Chain found = chains.get(chain);
        return found != null && !found.hook().isEmpty();
    }

    List<String> baseChains(String hookPrefix) {
        return chains.entrySet().stream()
                .filter(entry -> !entry.getValue().hook().isEmpty()
                        && entry.getValue().hook().startsWith(hookPrefix))
                .map(Map.Entry::getKey)
                .toList();
    }

    /** Whether the chains, sets and maps that a rule names are there. */
    boolean hasAllNamedIn(String rule) {
        return jumps(rule).allMatch(chains::containsKey) && lookups(rule).allMatch(sets::containsKey);
    }

    /** The chains that a chain's own rules name. */
    List<String> jumpsOf(String chain) {
        return rules(chain).stream().flatMap(NftTable::jumps).toList();
    }

    /** The chains that these rules lead to, directly or through this table's maps. */
    List<String> targets(List<String> rules) {
        return rules.stream()
                .flatMap(rule -> {
                    Stream<String> mapped = lookups(rule).flatMap(map -> elements(map).values().stream());
                    return Stream.concat(jumps(rule), mapped.flatMap(NftTable::jumps));
                })
                .toList();
    }
}
