package dev.flushpoint.dataplane.nftables;

import com.google.common.base.Preconditions;
import com.google.common.base.Splitter;
import com.google.common.collect.Iterators;
import com.google.common.collect.Maps;
import com.google.common.collect.PeekingIterator;
import dev.flushpoint.dataplane.evaluate.Packet;
import dev.flushpoint.dataplane.evaluate.Step;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.rules.AddressRanges;
import dev.flushpoint.dataplane.rules.Client;
import dev.flushpoint.dataplane.rules.Frontend;
import dev.flushpoint.dataplane.rules.RuleParseException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.function.LongUnaryOperator;

/** Turns one rule, as nft lists it, into the evaluator's steps. */
final class NftRuleParser {
    private static final Splitter WORDS = Splitter.on(' ').omitEmptyStrings();
    private static final String ADDRESS_AND_PORT = "daddr l4proto dport";
    /** Bounds the work for a rule that picks among far more numbers than its map has. */
    private static final int MOST_GAPS = 1000;

    private static final String PORT = "l4proto dport";

    private final IpFamily family;
    private final NftSets sets;
    private final String chain;
    private final String rule;
    private final PeekingIterator<String> words;
    private final List<Step> steps = new ArrayList<>();

    NftRuleParser(IpFamily family, NftSets sets, String chain, String rule) {
        this.family = family;
        this.sets = sets;
        this.chain = chain;
        this.rule = rule;
        words = Iterators.peekingIterator(WORDS.split(NftTable.unquoted(rule)).iterator());
    }

    /** The matches before an unknown expression still decide which packets that concerns. */
    List<Step> parse() {
        try {
            while (words.hasNext()) {
                statement(words.next());
            }
        } catch (IllegalArgumentException | NoSuchElementException | RuleParseException otherForm) {
            steps.add(new Step.Unknown(rule));
        }
        return steps;
    }

    private void statement(String word) {
        switch (word) {
            case "comment", "counter", "log", "prefix", "fully-random" -> {}
            case "ip", "ip6", "th" -> field(words.next());
            case "tcp", "udp", "sctp" -> {
                protocol(word, false);
                field(words.next());
            }
            case "meta" -> meta(words.next());
            case "iif", "iifname" -> steps.add(Step.Match.fromPod(negated()));
            case "fib" -> fib(words.next());
            case "ct" -> conntrack(words.next());
            case "update" -> {
                String list = words.next();
                items();
                steps.add(new Step.Change(packet -> packet.withAddedTo(list)));
            }
            case "numgen" -> steps.add(choice("vmap", this::verdictOf));
            case "dnat" -> steps.add(dnat());
            default -> steps.add(verdict(word));
        }
    }

    private Step verdict(String word) {
        return switch (word) {
            case "jump", "goto" -> new Step.Jump(words.next(), word.equals("jump"));
            case "accept", "continue", "drop", "masquerade", "reject", "return" ->
                Step.Verdict.valueOf(word.toUpperCase(Locale.ROOT));
            default -> throw new IllegalArgumentException(word);
        };
    }

    /** @param text a verdict map's value */
    private Step verdictOf(String text) {
        return new NftRuleParser(family, sets, chain, text).parse().getFirst();
    }

    /** A match on one field of the packet, or a lookup of several. */
    private void field(String first) {
        StringJoiner key = new StringJoiner(" ").add(first);
        while (takes(".")) {
            words.next();
            key.add(words.next());
        }
        if (key.length() > first.length()) {
            steps.add(lookup(key.toString()));
            return;
        }
        boolean negated = negated();
        switch (first) {
            case "daddr" -> {
                AddressRanges ranges = addresses();
                steps.add(Step.Match.of(
                        negated, packet -> ranges.contains(packet.to().address())));
            }
            case "saddr" -> steps.add(source(negated));
            case "l4proto" -> protocol(words.next(), negated);
            case "dport" -> {
                int port = Integer.parseInt(words.next());
                steps.add(Step.Match.of(negated, packet -> packet.to().port() == port));
            }
            default -> throw new IllegalArgumentException(first);
        }
    }

    private void protocol(String name, boolean negated) {
        Frontend.Protocol protocol = Frontend.Protocol.of(name).orElseThrow();
        steps.add(Step.Match.of(negated, packet -> packet.to().protocol() == protocol));
    }

    private Step lookup(String key) {
        boolean map = takes("vmap");
        String name = setName();
        Map<Frontend, String> elements = sets.frontends(name);
        if (key.equals("saddr " + ADDRESS_AND_PORT) && !map) {
            return new Step.Match(packet -> packet.client() == Client.BACKEND
                    && elements.containsKey(packet.to().asAddress()));
        }
        require(key.equals(ADDRESS_AND_PORT) || key.equals(PORT));
        Function<Packet, Optional<String>> element = packet -> Optional.ofNullable(elements.get(
                key.equals(PORT) ? packet.to().asNodePort() : packet.to().asAddress()));
        return !map
                ? new Step.Match(packet -> element.apply(packet).isPresent())
                : new Step.MapLookup(
                        name,
                        packet -> element.apply(packet)
                                .map(text -> verdictOf(text.substring(text.lastIndexOf(" : ") + " : ".length())))
                                .orElse(Step.Verdict.CONTINUE));
    }

    /** What a source address stands for depends on the chain. */
    private Step source(boolean negated) {
        if (words.peek().startsWith("@affinity-")) {
            require(!negated);
            return new Step.AffinityLookup(words.next());
        }
        if (chain.startsWith("endpoint-")) {
            words.next();
            return Step.Match.fromBackend(negated);
        }
        AddressRanges ranges = addresses();
        return chain.startsWith("firewall-") ? Step.SourceMatch.of(negated, ranges) : Step.Match.fromPod(negated);
    }

    private AddressRanges addresses() {
        if (words.peek().startsWith("@")) {
            return sets.addresses(setName());
        }
        return AddressRanges.parse(family, words.peek().equals("{") ? items() : List.of(words.next()));
    }

    private void meta(String key) {
        if (!key.equals("mark")) {
            field(key);
        } else if (takes("set")) {
            require(takes("meta") && takes("mark"));
            LongUnaryOperator change = arithmetic();
            steps.add(new Step.Change(packet -> packet.withMark(change.applyAsLong(packet.mark()))));
        } else {
            LongUnaryOperator masked = arithmetic();
            boolean negated = negated();
            long value = Long.decode(words.next());
            steps.add(Step.Match.of(negated, packet -> masked.applyAsLong(packet.mark()) == value));
        }
    }

    /** Bit operations on the mark, such as {@code | 0x00004000}. nft lists them in the order in which they apply. */
    private LongUnaryOperator arithmetic() {
        LongUnaryOperator all = LongUnaryOperator.identity();
        while (words.hasNext() && Set.of("&", "|", "^").contains(words.peek())) {
            String operator = words.next();
            long operand = Long.decode(words.next());
            all = all.andThen(mark -> switch (operator) {
                case "&" -> mark & operand;
                case "|" -> mark | operand;
                default -> mark ^ operand;
            });
        }
        return all;
    }

    private void fib(String address) {
        require(takes("type"));
        boolean negated = negated();
        require(takes("local"));
        steps.add(Step.Match.of(
                negated, packet -> address.equals("daddr") ? packet.to().local() : packet.client() == Client.NODE));
    }

    private void conntrack(String key) {
        boolean negated = negated();
        String value = words.next();
        require(key.equals("state") ? !value.equals("{") : key.equals("status") && value.equals("dnat"));
        steps.add(Step.Match.of(negated, packet -> key.equals("state") ? value.contains("new") : packet.translated()));
    }

    /** Up to kube-proxy 1.35 each backend has a chain with its own DNAT. From 1.36 one rule picks from a map. */
    private Step dnat() {
        while (!takes("to")) {
            require(Set.of("ip", "ip6", "addr", ".", "port").contains(words.next()));
        }
        if (!takes("numgen")) {
            return new Step.Dnat(Frontend.backend(words.next()));
        }
        return choice("map", text -> {
            List<String> parts = Splitter.on(" . ").splitToList(text);
            return new Step.Dnat(
                    new InetSocketAddress(InetAddress.ofLiteral(parts.getFirst()), Integer.parseInt(parts.getLast())));
        });
    }

    /** Parses {@code random mod 2 map { 0 : A, 1 : B }}. A number that the map lacks does not match. */
    private Step choice(String keyword, Function<String, Step> value) {
        require(takes("random") && takes("mod"));
        int count = Integer.parseInt(words.next());
        require(takes(keyword));
        Map<Integer, Step> options = new HashMap<>();
        for (String item : items()) {
            List<String> parts = Splitter.on(" : ").limit(2).splitToList(item);
            options.put(Integer.valueOf(parts.getFirst()), value.apply(parts.getLast()));
        }
        List<Step> all = new ArrayList<>(
                Maps.filterKeys(options, number -> number < count).values());
        all.addAll(Collections.nCopies(Math.min(count - all.size(), MOST_GAPS), Step.Verdict.CONTINUE));
        return new Step.Choice(all);
    }

    /** The items between braces. */
    private List<String> items() {
        require(takes("{"));
        StringJoiner text = new StringJoiner(" ");
        while (!takes("}")) {
            text.add(words.next());
        }
        return Splitter.on(", ").splitToList(text.toString());
    }

    private String setName() {
        require(words.peek().startsWith("@"));
        return words.next().substring(1);
    }

    private boolean negated() {
        return !takes("==") && takes("!=");
    }

    private boolean takes(String word) {
        boolean there = words.hasNext() && words.peek().equals(word);
        if (there) {
            words.next();
        }
        return there;
    }

    private static void require(boolean knownForm) {
        Preconditions.checkArgument(knownForm);
    }
}
