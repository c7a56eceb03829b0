// java -cp TETRAD_JAR Peers.java DATA.csv SEARCH_SCORE: prints the learning time in seconds, then one "from to" line an
// arc. An undirected edge is printed both ways.
import edu.cmu.tetrad.data.*;
import edu.cmu.tetrad.graph.*;
import edu.cmu.tetrad.search.*;
import edu.cmu.tetrad.search.score.*;
import edu.cmu.tetrad.util.RandomUtil;
import edu.pitt.dbmi.data.reader.Delimiter;
import java.io.*;

public class Peers {
    static final int MOST_STATES = 100; // a column with more distinct values is read as a measurement

    static Score score(String name, DataSet data) {
        switch (name) {
            case "bdeu":
                var bdeu = new BdeuScore(data);
                bdeu.setSamplePrior(1);
                bdeu.setStructurePrior(1); // far fewer errors than with none
                return bdeu;
            case "bic":
                return new DiscreteBicScore(data);
            case "dg":
                var gaussian = new DegenerateGaussianScore(data, true, 0);
                gaussian.setPenaltyDiscount(2);
                return gaussian;
            case "bf":
                var polynomials = new BasisFunctionBicScore(data, 3, 0);
                polynomials.setPenaltyDiscount(2);
                return polynomials;
            default:
                throw new IllegalArgumentException("no such score: " + name);
        }
    }

    public static void main(String[] args) throws Exception {
        PrintStream results = System.out;
        System.setOut(System.err); // Tetrad's own log
        RandomUtil.getInstance().setSeed(1);
        DataSet data = SimpleDataLoader.loadMixedData(
                new File(args[0]), "//", '"', "*", true, MOST_STATES, Delimiter.COMMA, false);
        String[] method = args[1].split("_");
        long start = System.nanoTime();
        Score score = score(method[1], data);
        Graph graph = method[0].equals("fges") ? new Fges(score).search() : new PermutationSearch(new Boss(score)).search();
        results.println((System.nanoTime() - start) / 1e9);
        for (Edge edge : graph.getEdges()) {
            Node a = edge.getNode1(), b = edge.getNode2();
            if (!edge.pointsTowards(a)) results.println(a + " " + b);
            if (!edge.pointsTowards(b)) results.println(b + " " + a);
        }
        System.exit(0);
    }
}
