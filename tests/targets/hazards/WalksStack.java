// SPDX-License-Identifier: MIT
import java.util.Scanner;

/** For each line of input, makes the JVM walk its stack from native code, that many times. */
public class WalksStack {
	static byte[] kept;

	/** Each allocation is too large for compiled code to make, and most start a collection. */
	static int depth(int levels) {
		StringBuilder moved = new StringBuilder().append(levels);

		if (levels > 0)
			return depth(levels - 1) + moved.length();
		kept = new byte[12 << 20];
		return new Throwable().getStackTrace().length + moved.length();
	}

	public static void main(String[] arguments) {
		System.out.println("ready");
		for (Scanner lines = new Scanner(System.in); lines.hasNextInt();) {
			for (int levels = lines.nextInt(); levels > 0; levels--)
				System.out.println(depth(levels));
			System.out.println("done");
		}
	}
}
