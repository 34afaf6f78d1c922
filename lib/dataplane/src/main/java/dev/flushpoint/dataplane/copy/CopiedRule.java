package dev.flushpoint.dataplane.copy;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Interner;
import com.google.common.collect.Interners;
import com.google.common.primitives.Bytes;
import dev.flushpoint.dataplane.linux.NetlinkAttributes;
import dev.flushpoint.dataplane.linux.NetlinkMessage;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One rule, without its counts. Equal rules are one object, so reading a chain again takes no more memory. */
public final class CopiedRule {
    private static final Interner<CopiedRule> KNOWN = Interners.newWeakInterner();

    private static final int EXPRESSIONS = 4;
    private static final int COMPAT = 5;
    private static final int USER_DATA = 7;
    private static final int ELEMENT = 1;
    private static final int NAME = 1;
    private static final int DATA = 2;
    private static final int LOOKUP_SET = 1;
    private static final int IMMEDIATE_DATA = 2;
    private static final int XT_REVISION = 2;
    private static final int XT_INFO = 3;

    /** The expressions and the comment. A lookup in an anonymous set has an empty name. */
    private final Encoded encoded;

    private final List<CopiedSet> anonymous;
    private final List<String> chains;
    private final List<String> sets;

    private record Expression(String name, NetlinkAttributes data) {
        boolean looksUp() {
            return name.equals("lookup") || name.equals("dynset");
        }

        boolean looksUpAnonymous() {
            return looksUp() && isAnonymous(data.string(LOOKUP_SET));
        }

        boolean isExtension(String kind, String extension) {
            return name.equals(kind) && data.string(NAME).equals(extension);
        }
    }

    private CopiedRule(Encoded encoded, List<CopiedSet> anonymous, List<Expression> expressions) {
        this.encoded = encoded;
        this.anonymous = anonymous;
        List<String> targets = new ArrayList<>();
        List<String> named = new ArrayList<>();
        for (Expression expression : expressions) {
            if (expression.name.equals("immediate")) {
                NftData.in(expression.data, IMMEDIATE_DATA).chain().ifPresent(targets::add);
            } else if (expression.looksUp() && !isAnonymous(expression.data.string(LOOKUP_SET))) {
                named.add(expression.data.string(LOOKUP_SET));
            }
        }
        anonymous.forEach(set -> targets.addAll(set.chains()));
        chains = List.copyOf(targets);
        sets = List.copyOf(named);
    }

    /** Whether a set is a part of one rule. */
    public static boolean isAnonymous(String set) {
        return set.isEmpty() || set.startsWith("__");
    }

    /** @param readSet reads an anonymous set of the rule */
    static CopiedRule of(NetlinkAttributes dumped, Function<String, CopiedSet> readSet) {
        List<CopiedSet> anonymous = new ArrayList<>();
        List<Expression> expressions = expressions(dumped);
        byte[] encoded = encode(dumped, expressions, expression -> {
            if (expression.looksUpAnonymous()) {
                anonymous.add(readSet.apply(expression.data.string(LOOKUP_SET)));
                return withSet(expression, "");
            }
            return expression.data.only(_ -> !expression.name.equals("counter"));
        });
        return KNOWN.intern(new CopiedRule(new Encoded(encoded), List.copyOf(anonymous), expressions));
    }

    private static List<Expression> expressions(NetlinkAttributes rule) {
        List<Expression> found = new ArrayList<>();
        for (ByteBuffer element : rule.nested(EXPRESSIONS).values()) {
            NetlinkAttributes parts = new NetlinkAttributes(element);
            found.add(new Expression(
                    parts.string(NAME), parts.has(DATA) ? parts.nested(DATA) : Encoded.NONE.attributes()));
        }
        return found;
    }

    private List<Expression> expressions() {
        return expressions(encoded.attributes());
    }

    private static byte[] encode(
            NetlinkAttributes rule, List<Expression> expressions, Function<Expression, byte[]> data) {
        return NetlinkMessage.encode(message -> message.attributes(rule.only(type -> type == USER_DATA))
                .nest(
                        EXPRESSIONS,
                        list -> expressions.forEach(expression -> list.nest(
                                ELEMENT,
                                element ->
                                        element.string(NAME, expression.name).bytes(DATA, data.apply(expression))))));
    }

    private static byte[] withSet(Expression lookup, String name) {
        return lookup.data.with(LOOKUP_SET, (name + '\0').getBytes(UTF_8));
    }

    /** The chains that it leads to, other than through a named map. */
    public List<String> chains() {
        return chains;
    }

    /** The named sets and maps that it uses. */
    List<String> sets() {
        return sets;
    }

    /** Whether the text stands anywhere in the rule, such as in its comment. */
    public boolean mentions(String text) {
        return Bytes.indexOf(encoded.bytes(), text.getBytes(UTF_8)) >= 0;
    }

    /** The nfacct counters without which the kernel refuses the rule. */
    Stream<byte[]> counters() {
        return expressions().stream()
                .filter(expression -> expression.isExtension("match", "nfacct"))
                .map(expression -> Arrays.copyOf(expression.data.bytes(XT_INFO), 32));
    }

    /** The backend that it translates to, if that is always the same. */
    Optional<InetSocketAddress> backend() {
        List<Expression> all = expressions();
        Expression last = all.isEmpty() ? null : all.getLast();
        if (last != null && last.isExtension("target", "DNAT")) {
            return Optional.of(dnatTarget(last.data));
        }
        if (last == null || !last.name.equals("nat") || !anonymous.isEmpty()) {
            return Optional.empty();
        }
        return backendIn(Bytes.concat(constants(all).map(NftData::value).toArray(byte[][]::new)));
    }

    /** The kernel's nf_nat_range, or in revision 0 its older form for IPv4. It does not say the family. */
    private static InetSocketAddress dnatTarget(NetlinkAttributes target) {
        ByteBuffer info = ByteBuffer.wrap(target.bytes(XT_INFO));
        boolean old = target.be32(XT_REVISION) == 0;
        byte[] address = new byte[old || (info.getInt(8) | info.getInt(12) | info.getInt(16)) == 0 ? 4 : 16];
        info.get(old ? 8 : 4, address);
        return new InetSocketAddress(
                NetlinkAttributes.address(address), Short.toUnsignedInt(info.getShort(old ? 16 : 36)));
    }

    /** @param value an address and a port, which in a map's element is padded to four bytes */
    static Optional<InetSocketAddress> backendIn(byte[] value) {
        int length = value.length > 16 ? 16 : 4;
        return value.length < length + 2
                ? Optional.empty()
                : Optional.of(new InetSocketAddress(
                        NetlinkAttributes.address(Arrays.copyOf(value, length)),
                        Short.toUnsignedInt(ByteBuffer.wrap(value).getShort(length))));
    }

    private static Stream<NftData> constants(List<Expression> expressions) {
        return expressions.stream()
                .filter(expression -> expression.name.equals("immediate"))
                .map(expression -> NftData.in(expression.data, IMMEDIATE_DATA));
    }

    /** Where it can send a packet: its jump, or the values of its anonymous maps. */
    Stream<NftData> choices() {
        return anonymous.isEmpty() && chains.isEmpty()
                ? Stream.empty()
                : Stream.concat(
                        constants(expressions()).filter(data -> data.chain().isPresent()),
                        anonymous.stream().flatMap(CopiedSet::data));
    }

    /** The rule with other {@link #choices}. */
    CopiedRule withChoices(UnaryOperator<NftData> change) {
        Encoded changed = new Encoded(encode(
                encoded.attributes(),
                expressions(),
                expression -> expression.name.equals("immediate")
                        ? NftData.changedIn(expression.data, IMMEDIATE_DATA, change)
                        : expression.data.only(_ -> true)));
        return new CopiedRule(
                changed,
                anonymous.stream().map(set -> set.withData(change)).toList(),
                expressions(changed.attributes()));
    }

    /** @param addSet adds an anonymous set to the transaction, and returns its name */
    void writeTo(NetlinkMessage message, Function<CopiedSet, String> addSet) {
        List<Expression> all = expressions();
        Iterator<CopiedSet> own = anonymous.iterator();
        message.attributes(
                anonymous.isEmpty()
                        ? encoded.bytes()
                        : encode(
                                encoded.attributes(),
                                all,
                                expression -> expression.looksUpAnonymous()
                                        ? withSet(expression, addSet.apply(own.next()))
                                        : expression.data.only(_ -> true)));
        protocol(all)
                .ifPresent(number ->
                        message.nest(COMPAT, compat -> compat.be32(1, number).be32(2, 0)));
    }

    /**
     * The kernel accepts iptables' match on a port only if it is told the rule's protocol, and leaves that out of a
     * dump.
     * The protocol is the rule's only comparison with a single byte that is TCP's, UDP's or SCTP's number.
     */
    private static OptionalInt protocol(List<Expression> expressions) {
        for (Expression expression : expressions) {
            byte[] value = expression.name.equals("cmp")
                    ? NftData.in(expression.data, 3).value()
                    : new byte[0];
            if (value.length == 1 && Set.of(6, 17, 132).contains(Byte.toUnsignedInt(value[0]))) {
                return OptionalInt.of(Byte.toUnsignedInt(value[0]));
            }
        }
        return OptionalInt.empty();
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof CopiedRule rule && encoded.equals(rule.encoded) && anonymous.equals(rule.anonymous);
    }

    @Override
    public int hashCode() {
        return 31 * encoded.hashCode() + anonymous.hashCode();
    }
}
