package dev.flushpoint.dataplane.trace;

import static java.util.Objects.requireNonNullElse;

import com.google.common.base.Ascii;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A rule or a chain's policy, as an administrator would see it.
 *
 * @param store {@code iptables-nft}, {@code iptables-legacy}, their IPv6 forms, or {@code nft}
 * @param table with its family, for nft
 * @param text the rule after its chain's name; null for the chain's policy
 * @param position how its tool addresses it: iptables by its number in the chain, and nft by its handle
 * @param editable false if the rule's text could not be read, or if a command could not change its chain
 * @param id as {@code NftSocket.Table.ruleId} gives it; null if the rule is not in nftables
 */
public record FoundRule(
        String store,
        String table,
        String chain,
        @Nullable String text,
        long position,
        boolean editable,
        @Nullable String id) {
    static final String NFT = "nft";
    static final List<String> IPTABLES_TABLES = List.of("raw", "mangle", "nat", "filter", "security");

    /** Splits a rule as iptables prints it. A word in double quotes may hold spaces, and escapes with a backslash. */
    private static final Pattern WORD = Pattern.compile("\"((?:\\\\.|[^\"\\\\])*+)\"|\\S+");

    static FoundRule iptables(String store, String table, String chain, @Nullable String text, int position) {
        return new FoundRule(store, table, chain, text, position, true, null);
    }

    FoundRule withId(String known) {
        return new FoundRule(store, table, chain, text, position, editable, known);
    }

    public boolean nft() {
        return store.equals(NFT);
    }

    /** Whether it is directly in one of iptables' own chains, such as FORWARD, or is the policy of one. */
    public boolean inBuiltInChain() {
        return !nft() && Stream.of(Hook.values()).map(Hook::builtInChain).anyMatch(chain::equals);
    }

    /** Its words as iptables takes them. */
    public List<String> words() {
        return WORD.matcher(requireNonNullElse(text, ""))
                .results()
                .map(word ->
                        word.group(1) == null ? word.group() : word.group(1).replaceAll("\\\\(.)", "$1"))
                .toList();
    }

    /** Its words outside its comment and other quoted text. */
    List<String> keywords() {
        return WORD.matcher(requireNonNullElse(text, ""))
                .results()
                .filter(word -> word.group(1) == null)
                .map(MatchResult::group)
                .toList();
    }

    /** Whether the rule has a word that matches, outside its comment and other quoted text. */
    public boolean has(String word) {
        return keywords().stream().anyMatch(each -> each.matches(word));
    }

    /** Whether it depends on a mark or a named set, whose meaning only the program that fills them knows. */
    public boolean matchesMarkOrSet() {
        return has(nft() ? "mark|@[A-Za-z_][\\w./-]*" : "--mark|--match-set");
    }

    /** The rule stands in a Markdown code span, whose fence is longer than any run of backticks in it. */
    @Override
    public String toString() {
        if (text == null) {
            return "the policy DROP of chain %s in %s table %s".formatted(chain, store, table);
        }
        String shown = Ascii.truncate(text, 400, "...");
        String fence = "`";
        while (shown.contains(fence)) {
            fence += "`";
        }
        return "the rule %1$s%2$s%1$s in %3$s table %4$s, chain %5$s".formatted(fence, shown, store, table, chain);
    }
}
