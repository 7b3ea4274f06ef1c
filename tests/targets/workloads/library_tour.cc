// SPDX-License-Identifier: MIT
// Uses much of libstdc++ and libc. Each round throws two exceptions and runs two threads.
#include <algorithm>
#include <filesystem>
#include <fstream>
#include <future>
#include <iomanip>
#include <iostream>
#include <list>
#include <map>
#include <regex>
#include <sstream>
#include <unordered_set>

static std::string make_text(int round)
{
	std::ostringstream text;

	for (int i = 0; i < 40; i++)
		text << "key" << (i * 7 + round) % 13 << '=' << std::setprecision(5) << i * 1.25
		     << ' ' << std::hex << i << std::dec << '\n';
	return text.str();
}

static std::string summarise(const std::string &text)
{
	const std::regex setting("(\\w+)=([0-9.]+)");
	std::unordered_set<std::string> seen;
	std::map<std::string, double> sums;
	std::istringstream lines(text);
	std::list<std::string> parts;
	std::string line, summary;
	std::smatch match;

	while (std::getline(lines, line))
		if (seen.insert(line).second && std::regex_search(line, match, setting))
			sums[match[1]] += std::stod(match[2]);
	for (const auto &[key, sum] : sums)
		parts.push_front(key + ':' + std::to_string(sum));
	parts.sort();
	for (const auto &part : parts)
		summary.append(part).push_back(' ');
	return summary;
}

static std::string through_a_file(const std::string &text)
{
	const std::filesystem::path path = std::filesystem::current_path() / "tour.txt";
	std::stringstream copy;

	std::ofstream(path) << text;
	copy << std::ifstream(path).rdbuf();
	std::cout << path.filename() << std::filesystem::file_size(path) << '\n';
	std::filesystem::remove(path);
	return copy.str();
}

static void fail_twice(const std::string &text)
{
	try {
		std::cout << std::stoi(text);
	} catch (const std::invalid_argument &error) {
		std::cout << error.what() << '\n';
	}
	try {
		std::cout << text.at(text.size());
	} catch (const std::out_of_range &error) {
		std::cout << error.what() << '\n';
	}
}

int main(int argc, char **argv)
try {
	const int rounds = argc > 1 ? std::stoi(argv[1]) : 1;

	for (int round = 0; round < rounds; round++) {
		const std::string text = through_a_file(make_text(round));
		auto first = std::async(std::launch::async, summarise, text);
		auto second = std::async(std::launch::async, summarise, text.substr(100));

		fail_twice(text);
		std::cout << first.get() << '\n' << second.get() << '\n';
	}
} catch (const std::exception &error) {
	std::cerr << error.what() << '\n';
	return 1;
}
