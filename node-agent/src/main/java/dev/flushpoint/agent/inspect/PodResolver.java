package dev.flushpoint.agent.inspect;

import com.google.common.net.InetAddresses;
import dev.flushpoint.agent.probe.PodNetwork;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus.Lookup;
import dev.flushpoint.api.diagnosis.NodeInspectionStatus.Reply;
import dev.flushpoint.api.diagnosis.PodView.Resolution;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;

/** Looks a name up as the pod's own resolver would: in its hosts file, and then along its search list. */
record PodResolver(PodNetwork pod, List<String> ownAddresses, ResolvConf settings) {

    /** @param server the first of the pod's name servers that answers */
    Resolution resolve(String query, String fullName, InetAddress server) {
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
            return new Resolution(query, "/etc/hosts", new Lookup(Reply.Found, pinned), false);
        }
        String source = "nameserver %s, search %.300s"
                .formatted(
                        InetAddresses.toAddrString(server),
                        settings.search().isEmpty() ? "(none)" : String.join(" ", settings.search()));
        return pod.call(() -> {
            Lookup answer = search(query, server);
            boolean onlyFullName = answer.reply() != Reply.Found
                    && answer.reply() != Reply.NoAnswer
                    && !settings.candidates(query).contains(fullName)
                    && NameLookup.ask(server, fullName).reply() == Reply.Found;
            return new Resolution(query, source, answer, onlyFullName);
        });
    }

    /** Returns the first name that is found, or else the first candidate's answer. */
    private Lookup search(String query, InetAddress server) {
        List<Lookup> misses = new ArrayList<>();
        for (String name : settings.candidates(query)) {
            Lookup answer = NameLookup.ask(server, name);
            if (answer.reply() == Reply.Found || answer.reply() == Reply.NoAnswer) {
                return answer;
            }
            misses.add(answer);
        }
        return misses.getFirst();
    }
}
